//! Bounds what strangers can hold. A connection waits here until its request proves authentic.
//!
//! When the lobby is full, the address that holds the most loses a connection. Refusing newcomers
//! instead would let anyone shut the forge out.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    net::IpAddr,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

/// No connection loses its seat for a newcomer sooner, so that a burst of deliveries is only slowed.
const GRACE: Duration = Duration::from_millis(250);
const PAUSE: Duration = Duration::from_millis(5);

#[derive(Clone, Copy)]
pub struct Capacity {
    pub connections: usize,
    /// Of all their bodies together.
    pub bytes: usize,
}

pub struct Lobby {
    capacity: Capacity,
    room: Mutex<Room>,
}

#[derive(Default)]
struct Room {
    /// By the number of the connection.
    seats: BTreeMap<u64, Seat>,
    bytes: usize,
    arrivals: u64,
}

struct Seat {
    peer: IpAddr,
    since: Instant,
    bytes: usize,
    dismissal: CancellationToken,
}

/// One connection. Each of its requests carries this as an extension.
pub struct Visitor {
    lobby: Arc<Lobby>,
    number: u64,
    peer: IpAddr,
    /// Cancelled when the connection is to be dropped.
    pub dismissal: CancellationToken,
}

impl Lobby {
    pub fn new(capacity: Capacity) -> Arc<Self> {
        Arc::new(Self { capacity, room: Mutex::default() })
    }

    pub async fn admit(self: &Arc<Self>, peer: IpAddr) -> Arc<Visitor> {
        while !self.make_room() {
            sleep(PAUSE).await;
        }
        let number = {
            let mut room = self.room();
            room.arrivals += 1;
            room.arrivals
        };
        let dismissal = CancellationToken::new();
        let visitor = Visitor { lobby: Arc::clone(self), number, peer, dismissal };
        visitor.begin_request();
        Arc::new(visitor)
    }

    fn make_room(&self) -> bool {
        let mut room = self.room();
        while room.seats.len() >= self.capacity.connections {
            match room.heaviest(|_| 1) {
                Some(number) if room.seats[&number].since.elapsed() >= GRACE => {
                    room.dismiss(number)
                }
                _ => return false,
            }
        }
        true
    }

    fn room(&self) -> MutexGuard<'_, Room> {
        self.room.lock().expect("no holder panics")
    }
}

impl Room {
    /// Of the heaviest address's connections the heaviest, and of equals the one that came first.
    fn heaviest(&self, weigh: impl Fn(&Seat) -> usize) -> Option<u64> {
        let mut by_peer = HashMap::<_, usize>::new();
        self.seats.values().for_each(|seat| *by_peer.entry(seat.peer).or_default() += weigh(seat));
        let most = by_peer.values().copied().max()?;
        by_peer.retain(|_, weight| *weight == most);
        let seats = self.seats.iter().filter(|(_, seat)| by_peer.contains_key(&seat.peer));
        seats.min_by_key(|(_, seat)| Reverse(weigh(seat))).map(|(number, _)| *number)
    }

    fn vacate(&mut self, number: u64) -> Option<Seat> {
        self.seats.remove(&number).inspect(|seat| self.bytes -= seat.bytes)
    }

    fn dismiss(&mut self, number: u64) {
        self.vacate(number).inspect(|seat| seat.dismissal.cancel());
    }
}

impl Visitor {
    /// A proxy sends anyone's requests over one connection, so each must prove itself.
    pub fn begin_request(&self) {
        let (peer, dismissal) = (self.peer, self.dismissal.clone());
        let mut room = self.lobby.room();
        room.vacate(self.number);
        room.seats.insert(self.number, Seat { peer, since: Instant::now(), bytes: 0, dismissal });
    }

    /// Counts so many more bytes of the request's body.
    pub fn hold(&self, bytes: usize) {
        let mut room = self.lobby.room();
        let Some(seat) = room.seats.get_mut(&self.number) else { return };
        seat.bytes += bytes;
        room.bytes += bytes;
        while room.bytes > self.lobby.capacity.bytes
            && let Some(number) = room.heaviest(|seat| seat.bytes)
        {
            room.dismiss(number);
        }
    }

    /// The request is authentic, so the connection is safe until its next.
    pub fn vouch(&self) {
        self.lobby.room().vacate(self.number);
    }
}

impl Drop for Visitor {
    fn drop(&mut self) {
        self.lobby.room().vacate(self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORGE: [u8; 4] = [192, 0, 2, 1];
    const STRANGER: [u8; 4] = [192, 0, 2, 2];

    fn dismissed<const N: usize>(visitors: [&Arc<Visitor>; N]) -> [bool; N] {
        visitors.map(|it| it.dismissal.is_cancelled())
    }

    #[tokio::test]
    async fn a_newcomer_takes_the_oldest_seat_of_the_address_that_has_the_most() {
        let (lobby, start) = (Lobby::new(Capacity { connections: 3, bytes: 0 }), Instant::now());
        let forge = lobby.admit(FORGE.into()).await;
        let vouched = lobby.admit(STRANGER.into()).await;
        vouched.vouch();
        let (first, second) =
            (lobby.admit(STRANGER.into()).await, lobby.admit(STRANGER.into()).await);

        let _newcomer = lobby.admit(STRANGER.into()).await;

        assert!(start.elapsed() >= GRACE);
        assert_eq!(dismissed([&forge, &vouched, &first, &second]), [false, false, true, false]);
    }

    #[tokio::test]
    async fn the_longest_body_of_the_address_that_holds_the_most_makes_room() {
        let lobby = Lobby::new(Capacity { connections: 9, bytes: 100 });
        let forge = lobby.admit(FORGE.into()).await;
        let (short, long) =
            (lobby.admit(STRANGER.into()).await, lobby.admit(STRANGER.into()).await);
        lobby.admit(STRANGER.into()).await.hold(100);
        short.hold(25);
        long.hold(30);
        forge.hold(45);
        assert_eq!(dismissed([&forge, &short, &long]), [false; 3]);

        forge.hold(1);

        assert_eq!(dismissed([&forge, &short, &long]), [false, false, true]);
    }
}
