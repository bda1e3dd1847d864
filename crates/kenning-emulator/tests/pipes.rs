//! A pipe's statistics and its promises, from seeds.

use std::time::Duration;

use kenning_emulator::{Conditions, Duplex, Kind, Packet, Pipe};

const COUNT: u32 = 20_000;

fn ms(count: u32) -> Duration {
    Duration::from_millis(count.into())
}

fn drain(pipe: &mut Pipe) -> Vec<Packet> {
    let mut packets = Vec::new();
    while let Some(now) = pipe.wake_at() {
        packets.extend(std::iter::from_fn(|| pipe.receive(now)));
    }
    packets
}

/// Sends a numbered datagram every `gap` ms, and gives the number and the transit time of each that arrives.
fn datagrams(conditions: Conditions, gap: u32) -> Vec<(u32, Duration)> {
    let mut pipe = Pipe::new(conditions).unwrap();
    for number in 0..COUNT {
        pipe.send_datagram(&number.to_le_bytes(), ms(number * gap));
    }
    let read = |packet: Packet| {
        let number = u32::from_le_bytes(packet.bytes.try_into().unwrap());
        (number, packet.arrived - ms(number * gap))
    };
    drain(&mut pipe).into_iter().map(read).collect()
}

#[track_caller]
fn assert_near(got: f64, wanted: f64) {
    assert!((got / wanted - 1.0).abs() < 0.12, "{got} is not near {wanted}");
}

fn share(count: usize) -> f64 {
    count as f64 / f64::from(COUNT)
}

#[test]
fn a_perfect_pipe_gives_everything_at_once_and_in_order() {
    let mut pipe = Pipe::new(Conditions::new()).unwrap();
    pipe.send_stream(&[1; 1201], ms(5)).unwrap();
    pipe.send_datagram(&[2; 1200], ms(5));
    pipe.send_datagram(&[3; 1201], ms(5));
    pipe.send_stream(&[4], ms(5)).unwrap();
    let got: Vec<_> = drain(&mut pipe).iter().map(|got| (got.kind, got.bytes.len(), got.arrived)).collect();
    let (stream, datagram) = (Kind::Stream, Kind::Datagram);
    assert_eq!(got, [(stream, 1200, ms(5)), (stream, 1, ms(5)), (datagram, 1200, ms(5)), (stream, 1, ms(5))]);
    assert_eq!(pipe.held(), 0);
}

#[test]
fn jitter_spreads_the_delay_and_keeps_the_order() {
    let conditions = Conditions::new().delay(ms(50)).jitter(ms(20));
    let sparse = datagrams(conditions, 30);
    assert_near(share(sparse.iter().filter(|(_, took)| *took < ms(55)).count()), 0.25);
    for got in [sparse, datagrams(conditions, 1)] {
        assert!(got.iter().map(|(number, _)| *number).eq(0..COUNT));
        assert!(got.iter().all(|(_, took)| (ms(50)..=ms(70)).contains(took)));
    }
}

#[test]
fn bursts_have_their_length_and_leave_the_loss_as_it_is() {
    for (loss, burst, run) in [(0.1, 1.0, 1.0 / 0.9), (0.2, 5.0, 5.0), (0.75, 2.0, 4.0)] {
        let got = datagrams(Conditions::new().loss(loss).burst(burst), 1);
        let lost = COUNT as usize - got.len();
        let runs = got.windows(2).filter(|pair| pair[1].0 > pair[0].0 + 1).count();
        assert_near(share(lost), loss);
        assert_near(lost as f64 / runs as f64, run);
    }
}

#[test]
fn duplicates_and_reordering_have_their_shares() {
    assert_near(share(datagrams(Conditions::new().duplicates(0.1), 1).len()) - 1.0, 0.1);

    let got = datagrams(Conditions::new().reordering(0.1).lateness(ms(200)), 1);
    assert_eq!(got.len(), COUNT as usize);
    assert!(got.iter().all(|(_, took)| *took <= ms(200)));
    let mut newest = 0;
    let overtaken = got.iter().filter(|(number, _)| {
        newest = newest.max(*number);
        *number < newest
    });
    assert_near(share(overtaken.count()), 0.1);
}

#[test]
fn a_lost_packet_holds_up_the_stream_for_a_round_trip_but_no_datagram() {
    let clear = Conditions::new().delay(ms(50));
    let mut pipe = Pipe::new(clear.loss(1.0)).unwrap();
    pipe.send_stream(b"a", ms(0)).unwrap();
    pipe.set_conditions(clear, ms(10)).unwrap();
    pipe.send_stream(b"b", ms(10)).unwrap();
    pipe.send_datagram(b"c", ms(20));
    let got: Vec<_> = drain(&mut pipe).iter().map(|got| (got.bytes[0], got.arrived)).collect();
    assert_eq!(got, [(b'c', ms(70)), (b'a', ms(150)), (b'b', ms(150))]);
}

#[test]
fn a_packet_may_be_lost_again() {
    let mut pipe = Pipe::new(Conditions::new().delay(ms(50)).loss(0.3)).unwrap();
    let mut tries = [0; 3];
    for number in 0..COUNT {
        let sent = ms(number * 10_000);
        pipe.send_stream(b"a", sent).unwrap();
        let took = drain(&mut pipe)[0].arrived - sent;
        if let Some(index) = [50, 150, 250].iter().position(|wanted| ms(*wanted) == took) {
            tries[index] += 1;
        }
    }
    for (count, wanted) in tries.into_iter().zip([0.7, 0.21, 0.063]) {
        assert_near(share(count), wanted);
    }
}

#[test]
fn a_cut_pipe_sleeps_and_then_delivers_its_stream() {
    let mut pipe = Pipe::new(Conditions::new().loss(1.0)).unwrap();
    pipe.send_stream(b"a", ms(0)).unwrap();
    pipe.send_datagram(b"b", ms(0));
    assert_eq!((pipe.wake_at(), pipe.receive(ms(1_000_000))), (None, None));
    pipe.set_conditions(Conditions::new().delay(ms(5)), ms(2_000_000)).unwrap();
    let got: Vec<_> = drain(&mut pipe).iter().map(|got| (got.bytes[0], got.arrived)).collect();
    assert_eq!(got, [(b'a', ms(2_000_005))]);
}

#[test]
fn the_stream_is_whole_and_a_run_depends_on_its_seed_alone() {
    let run = |seed, poll_every| {
        let bad = Conditions::new().delay(ms(30)).jitter(ms(20)).loss(0.3).burst(3.0).duplicates(0.2).reordering(0.2);
        let mut pipe = Pipe::new(bad.seed(seed)).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let (mut sent, mut got) = (Vec::new(), Vec::new());
        for step in 0..200 {
            let bytes: Vec<u8> = (0..random.usize(..3000)).map(|_| random.u8(..)).collect();
            pipe.send_stream(&bytes, ms(step * 10)).unwrap();
            pipe.send_datagram(&step.to_le_bytes(), ms(step * 10));
            sent.extend(bytes);
            if step % poll_every == 0 {
                got.extend(std::iter::from_fn(|| pipe.receive(ms(step * 10 + 7))));
            }
        }
        got.extend(drain(&mut pipe));
        assert!(got.iter().filter(|got| got.kind == Kind::Stream).flat_map(|got| &got.bytes).eq(&sent));
        assert!(got.is_sorted_by_key(|got| got.arrived));
        got
    };
    assert!(run(1, 1) == run(1, 37));
    assert!(run(1, 1) != run(2, 1));
}

#[test]
fn the_two_directions_have_their_own_luck() {
    let mut link = Duplex::new(Conditions::new().loss(0.5)).unwrap();
    for number in 0..100 {
        link.up.send_datagram(&[number], ms(0));
        link.down.send_datagram(&[number], ms(0));
    }
    assert_ne!(drain(&mut link.up), drain(&mut link.down));
}

#[test]
fn a_full_pipe_refuses_the_stream_and_drops_datagrams() {
    let mut pipe = Pipe::new(Conditions::new()).unwrap();
    pipe.send_stream(&vec![0; Pipe::LIMIT], ms(0)).unwrap();
    assert!(pipe.send_stream(b"a", ms(0)).is_err());
    pipe.send_datagram(b"b", ms(0));
    assert_eq!(drain(&mut pipe).iter().map(|got| got.bytes.len()).sum::<usize>(), Pipe::LIMIT);
    assert!(pipe.send_stream(b"a", ms(0)).is_ok());
}

#[test]
fn bad_values_are_refused_by_name() {
    let good = Conditions::new();
    for (bad, message) in [
        (good.loss(5.0), "loss must be from 0 to 1, but is 5"),
        (good.duplicates(f64::NAN), "duplicates must be from 0 to 1, but is NaN"),
        (good.reordering(-0.1), "reordering must be from 0 to 1, but is -0.1"),
        (good.burst(0.5), "burst must be from 1 to 1,000,000 packets, but is 0.5"),
        (good.delay(ms(61_000)), "delay must be at most 60 s, but is 61s"),
    ] {
        assert_eq!(Pipe::new(bad).unwrap_err().to_string(), message);
        assert!(Pipe::new(good).unwrap().set_conditions(bad, ms(0)).is_err());
    }
}
