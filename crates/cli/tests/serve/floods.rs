//! What strangers can hold of a master. The `limits` benchmark times deliveries during a flood.

use hermit_testkit::forge::{Delivery, Kind};
use hermit_testkit::master::Master;
use hermit_testkit::model::DeadPort;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::routes::{LoneMaster, unknown_event};

async fn connect(master: &Master) -> TcpStream {
    TcpStream::connect(master.url().trim_start_matches("http://")).await.unwrap()
}

fn on_the_wire(delivery: &Delivery) -> Vec<u8> {
    let mut head =
        format!("POST /webhook/github HTTP/1.1\r\ncontent-length: {}\r\n", delivery.body.len());
    for (name, value) in &delivery.headers {
        head += &format!("{name}: {}\r\n", value.to_str().unwrap());
    }
    [head.as_bytes(), b"\r\n", &delivery.body].concat()
}

/// Keeps the connection open.
async fn deliver_on(stream: &mut TcpStream) {
    stream.write_all(&on_the_wire(&unknown_event(Kind::GitHub))).await.unwrap();
    let mut answer = Vec::new();
    while !answer.ends_with(b"}") {
        assert_ne!(stream.read_buf(&mut answer).await.unwrap(), 0, "the master hung up");
    }
    assert!(answer.starts_with(b"HTTP/1.1 200"));
}

async fn is_answered(stream: &mut TcpStream) -> bool {
    stream.read_u8().await.is_ok()
}

#[tokio::test]
async fn silent_connections_make_way_for_a_delivery_and_push_out_no_signed_one() {
    let dead = DeadPort::reserve();
    let master = Master::start(LoneMaster::settings(Kind::GitHub, &dead).capped("-n 128")).await;
    let mut forge = connect(&master).await;
    deliver_on(&mut forge).await;
    let mut silent = Vec::new();
    for _ in 0..80 {
        silent.push(connect(&master).await);
    }

    deliver_on(&mut connect(&master).await).await;

    // They may have a quarter of the open files, and the delivery took one seat.
    for (index, stream) in silent.iter_mut().enumerate() {
        stream.write_all(b"GET /healthz HTTP/1.1\r\n\r\n").await.ok();
        assert_eq!(is_answered(stream).await, index >= 80 - 31, "{index}");
    }
    deliver_on(&mut forge).await;
}

#[tokio::test]
async fn unfinished_bodies_are_dropped_once_they_fill_their_room() {
    let lone = LoneMaster::start(Kind::GitHub, &[]).await;
    let request =
        on_the_wire(&unknown_event(Kind::GitHub).with_body(vec![b' '; 9 << 20]).unsigned());
    let mut stalled = Vec::new();
    for _ in 0..8 {
        let mut stream = connect(&lone.master).await;
        stream.write_all(&request[..request.len() - 1]).await.unwrap();
        stalled.push(stream);
    }

    deliver_on(&mut connect(&lone.master).await).await;

    let mut answered = 0;
    for stream in &mut stalled {
        stream.write_all(b" ").await.ok();
        answered += usize::from(is_answered(stream).await);
    }
    assert!((1..8).contains(&answered), "40 MiB cannot hold all eight, and {answered} were kept");
}

#[tokio::test]
async fn headers_over_the_limit_get_431() {
    let lone = LoneMaster::start(Kind::GitHub, &[]).await;
    let status = async |bytes| {
        let delivery = unknown_event(Kind::GitHub).header("x-padding", &"a".repeat(bytes));
        let mut stream = connect(&lone.master).await;
        stream.write_all(&on_the_wire(&delivery)).await.ok();
        let mut start = [0; "HTTP/1.1 200".len()];
        stream.read_exact(&mut start).await.unwrap();
        start
    };
    assert_eq!(&status(60 << 10).await, b"HTTP/1.1 200");
    assert_eq!(&status(130 << 10).await, b"HTTP/1.1 431");
}
