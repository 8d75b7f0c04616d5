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
    by_peer: HashMap<IpAddr, Seats>,
    taken: usize,
    bytes: usize,
    arrivals: u64,
}

/// By the number of the connection. Never empty.
type Seats = BTreeMap<u64, Seat>;

struct Seat {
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
        while room.taken >= self.capacity.connections {
            match room.oldest() {
                Some((peer, number, since)) if since.elapsed() >= GRACE => {
                    room.dismiss(peer, number)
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
    /// The first connection of the address that has the most.
    fn oldest(&self) -> Option<(IpAddr, u64, Instant)> {
        let weight = |seats: &Seats| (seats.len(), Reverse(seats.keys().next().copied()));
        let (peer, seats) = self.by_peer.iter().max_by_key(|(_, seats)| weight(seats))?;
        seats.first_key_value().map(|(number, seat)| (*peer, *number, seat.since))
    }

    /// The longest body of the address that holds the most bytes.
    fn longest(&self) -> Option<(IpAddr, u64)> {
        let weight = |seats: &Seats| seats.values().map(|seat| seat.bytes).sum::<usize>();
        let (peer, seats) = self.by_peer.iter().max_by_key(|(_, seats)| weight(seats))?;
        seats.iter().max_by_key(|(_, seat)| seat.bytes).map(|(number, _)| (*peer, *number))
    }

    fn vacate(&mut self, peer: IpAddr, number: u64) -> Option<Seat> {
        let seats = self.by_peer.get_mut(&peer)?;
        let seat = seats.remove(&number)?;
        if seats.is_empty() {
            self.by_peer.remove(&peer);
        }
        self.taken -= 1;
        self.bytes -= seat.bytes;
        Some(seat)
    }

    fn dismiss(&mut self, peer: IpAddr, number: u64) {
        self.vacate(peer, number).inspect(|seat| seat.dismissal.cancel());
    }
}

impl Visitor {
    /// A proxy sends anyone's requests over one connection, so each must prove itself.
    pub fn begin_request(&self) {
        let seat = Seat { since: Instant::now(), bytes: 0, dismissal: self.dismissal.clone() };
        let mut room = self.lobby.room();
        room.vacate(self.peer, self.number);
        room.by_peer.entry(self.peer).or_default().insert(self.number, seat);
        room.taken += 1;
    }

    /// Counts so many more bytes of the request's body.
    pub fn hold(&self, bytes: usize) {
        let mut room = self.lobby.room();
        let seats = room.by_peer.get_mut(&self.peer);
        let Some(seat) = seats.and_then(|it| it.get_mut(&self.number)) else { return };
        seat.bytes += bytes;
        room.bytes += bytes;
        while room.bytes > self.lobby.capacity.bytes
            && let Some((peer, number)) = room.longest()
        {
            room.dismiss(peer, number);
        }
    }

    /// The request is authentic, so the connection is safe until its next.
    pub fn vouch(&self) {
        self.lobby.room().vacate(self.peer, self.number);
    }
}

impl Drop for Visitor {
    fn drop(&mut self) {
        self.lobby.room().vacate(self.peer, self.number);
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
