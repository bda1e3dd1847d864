use std::time::Duration;

use kenning::client::{Client, ClientConfig, ClientEvent};
use kenning::emulator::Conditions;
use kenning::*;

use crate::game::*;

fn numbers(inputs: &[Option<ReceivedInput>]) -> Vec<u64> {
    inputs.iter().flatten().filter(|input| !input.is_repeat()).map(ReceivedInput::number).collect()
}

fn refusals(game: &Game) -> Vec<Refusal> {
    let reason =
        |event: &ClientEvent| if let ClientEvent::InputRefused { reason, .. } = event { Some(*reason) } else { None };
    game.events.iter().filter_map(reason).collect()
}

#[test]
fn each_tick_has_one_input_and_each_input_one_tick() {
    let bad = FAR.jitter(Duration::from_millis(30)).loss(0.1).duplicates(0.1).reordering(0.1);
    for link in (0..5).flat_map(|seed| [bad.seed(seed), FAR.loss(0.02).seed(seed).datagram_size(0)]) {
        let mut game = Game::new(link);
        let inputs = game.play(400, honest);
        let first = inputs.iter().position(Option::is_some).unwrap();
        assert!(first < 10 && inputs[first..].iter().all(Option::is_some), "{link:?}");
        let numbers = numbers(&inputs);
        assert!(numbers.len() > 370 && numbers.iter().copied().eq(1..=numbers.len() as u64), "{link:?}: {numbers:?}");
        assert_eq!(game.client().uses_datagrams(), link.largest_datagram() > 0);
    }
}

#[test]
fn the_last_input_is_repeated_while_none_comes() {
    let mut game = Game::new(FAR);
    game.play(100, honest);
    let paused = game.play(20, |_, _| {});
    let repeats: Vec<_> = paused.iter().flatten().filter(|input| input.is_repeat()).collect();
    let last = *numbers(&paused).last().unwrap();
    assert!(repeats.len() > 15 && repeats.iter().map(|input| input.repeats()).eq(1..=repeats.len() as u32));
    assert!(repeats.iter().all(|input| input.number() == last && input.get::<Run>().unwrap().east == 1));
    assert_eq!(repeats[5].drawn_tick(), repeats[0].drawn_tick() + 5.0);
    assert_eq!((game.client().store().last_input(), game.client().pending_inputs().count()), (last, 0));
    assert_eq!(numbers(&game.play(20, honest))[0], last + 1);
}

#[test]
fn a_client_that_sends_twice_as_fast_moves_no_faster() {
    for link in [Conditions::new(), FAR, FAR.datagram_size(0)] {
        let [mut fair, mut cheat] = [(); 2].map(|()| Game::new(link));
        fair.play(200, honest);
        let inputs = cheat.play(200, |client, _| _ = client.send(&Run { east: 1, ..Run::default() }).unwrap());
        assert!(*numbers(&inputs).last().unwrap() > 380, "it did send twice as many");
        assert!(fair.east() > 148.0 && cheat.east() <= fair.east(), "{} against {}", cheat.east(), fair.east());
    }
}

#[test]
fn the_pace_follows_a_clock_that_is_fast_or_slow() {
    for rate in [0.98, 1.02] {
        let mut server = Server::new(schema()).unwrap();
        let (mut client, link) = (Client::new(ClientConfig::default()), server.open_link(None, [1; 16]));
        client.link_opened(Duration::ZERO);
        let (mut waits, mut repeats) = (Vec::new(), 0);
        for tick in 1..=1200 {
            let (mut newest, mut own_time) = (0, Duration::ZERO);
            for after_tick in (1..=10).map(|part| TICK * part / 10) {
                own_time = (TICK * (tick - 1) + after_tick).mul_f64(rate);
                honest(&mut client, own_time);
                newest = client.pending_inputs().last().map_or(0, |input| input.number());
                server.receive_timed(link, client.take_outgoing(own_time), after_tick);
            }
            server.note_read(TICK);
            if let Some(ServerEvent::Greeted(greeting)) = server.poll_event() {
                server.admit(&greeting, Admission::new()).unwrap();
            }
            let input = server.poll_input();
            repeats += input.iter().filter(|input| input.is_repeat()).count();
            waits.extend(input.map(|input| newest.saturating_sub(input.number())));
            server.tick(TICK * tick).for_each(|outgoing| client.receive(outgoing.bytes(), own_time));
            while client.poll(own_time).is_some() {}
        }
        let deepest = waits[200..].iter().max().unwrap();
        assert!(repeats == 0 && *deepest <= 3, "at {rate}: {repeats} repeats, and {deepest} waiting");
    }
}

#[test]
fn the_buffer_is_shallow_again_after_an_outage() {
    let mut game = Game::new(FAR.datagram_size(0));
    game.play(200, honest);
    let before = game.client().pending_inputs().count();
    game.player.set_conditions(FAR.datagram_size(0).loss(1.0)).unwrap();
    game.play(20, honest);
    game.player.set_conditions(FAR.datagram_size(0)).unwrap();
    game.play(10, honest);
    assert!(game.client().pending_inputs().count() <= before + 7, "no more than 300 ms of them wait");
    game.play(300, honest);
    assert!(game.client().pending_inputs().count() <= before + 1);
}

#[test]
fn an_input_is_applied_when_it_is_taken_or_confirmed() {
    let mut game = Game::new(FAR);
    (0..5).for_each(|_| game.tick(honest));
    (0..10).for_each(|_| game.tick(|_, _| {}));
    assert_eq!(game.client().store().last_input(), 0, "the game has taken none");

    let mut game = Game::new(FAR);
    let mut waiting = Vec::new();
    for tick in 0..100 {
        game.tick(honest);
        waiting.extend(game.server.poll_deferred_input());
        for input in waiting.drain(..if tick % 4 == 3 { waiting.len() } else { 0 }) {
            game.obey(&input);
            game.server.confirm_input(&input);
        }
    }
    assert!(game.client().store().last_input() > 85);
    assert_eq!(game.prediction.corrections(), 0);
}

#[test]
fn a_push_is_one_correction_which_fades() {
    let mut game = Game::new(FAR);
    let still = |client: &mut Client, now| (0..client.inputs_due(now)).for_each(|_| _ = client.send(&Run::default()));
    game.play(20, still);
    game.server.set_position(game.runner, [101.5, 100.0]).unwrap();
    let drawn = (0..30).map(|_| (game.play(1, still), game.prediction.drawn_position().unwrap()[0]).1);
    let drawn: Vec<f64> = drawn.collect();
    assert!(drawn.windows(2).all(|pair| (0.0..0.7).contains(&(pair[1] - pair[0]))), "{drawn:?}");
    assert!(drawn[0] == 100.0 && (drawn[29] - 101.5).abs() < 1e-3 && game.prediction.corrections() == 1);
}

#[test]
fn inputs_of_the_wrong_role_are_passed_over_and_the_client_is_told_once() {
    let mut game = Game::new(FAR);
    game.play(20, honest);
    let inputs = game.play(30, |client, now| (0..client.inputs_due(now)).for_each(|_| _ = client.send(&Fly {})));
    assert!(inputs[10..].iter().all(Option::is_none) && inputs.iter().flatten().all(|input| input.name() == "Run"));
    assert!(game.client().pending_inputs().count() < 10);
    assert!(game.play(20, honest)[10..].iter().all(Option::is_some));
    assert_eq!(refusals(&game), [Refusal::Role]);
}

#[test]
fn inputs_from_a_realm_that_has_been_left_are_passed_over_unless_they_are_for_any() {
    for is_for_any in [false, true] {
        let mut game = Game::new(FAR);
        let frame = |client: &mut Client, now| match is_for_any {
            true => (0..client.inputs_due(now)).for_each(|_| _ = client.send(&Drive {})),
            false => honest(client, now),
        };
        game.play(20, frame);
        let moor = game.server.realm("moor").unwrap();
        game.server.enter_realm(game.session, moor).unwrap();
        let inputs = game.play(20, frame);
        assert_eq!(inputs.iter().any(Option::is_none), !is_for_any);
        assert!(is_for_any || inputs.iter().flatten().all(|input| input.realm() == Some(moor)));
        assert!(inputs[10..].iter().all(Option::is_some));
        assert_eq!(refusals(&game), [Refusal::RealmChanged][..usize::from(!is_for_any)]);
    }
}

#[test]
fn an_input_names_only_what_its_session_holds() {
    let mut game = Game::new(FAR);
    let moor = game.server.realm("moor").unwrap();
    let far = game.server.spawn(moor, &Runner { at: [5.0; 2], facing: 0.0, health: 1 }).unwrap();
    for (named, seen) in [(far.reference(), Reference::default()), (game.runner.reference(), game.runner.reference())] {
        game.client().send(&Run { east: 0, at: named }).unwrap();
        assert_eq!(game.play(8, |_, _| {}).pop().flatten().unwrap().get::<Run>().unwrap().at, seen);
    }
}

#[test]
fn mistakes_in_declarations_are_named() {
    let wordy = CommandDecl::default().input().field("text", FieldType::String { cap: 200 });
    let schema = Schema::new(20).command_named("Wordy", wordy);
    let error = Server::new(schema.archetype_named("Bag", ArchetypeDecl::new(PositionKind::None).rewind()))
        .unwrap_err()
        .to_string();
    assert!(error.contains("an input's at most 112") && error.contains("`rewind` is only for a position"), "{error}");
}

#[test]
fn malformed_inputs_close_the_link() {
    // Drive is command 0 and Wave is 3. Each message is its type, the first number, the time, and the inputs.
    let messages: [&[u8]; 7] = [
        &[8, 1, 0, 0],
        &[8, 0, 0, 0, 1, 0, 0],
        &[8, 1, 0, 0, 0, 0, 0],
        &[8, 1, 0, 0, 4, 0, 0],
        &[8, 1, 0, 0, 9, 0, 0],
        &[8, 1, 0, 0, 1, 0, 0, 0, 127, 0],
        &[3, 1, 0, 0, 0, 0, 0],
    ];
    for (message, is_sound) in messages.into_iter().zip([false; 7]).chain([(&[8, 1, 0, 0, 1, 0, 0, 0, 1, 0][..], true)])
    {
        let mut game = Game::new(Conditions::new());
        game.server.receive(game.player.link(), &[&[message.len() as u8], message].concat());
        let is_closed =
            matches!(game.server.poll_event(), Some(ServerEvent::Closed(_, Ending::Closed(CloseReason::Malformed))));
        assert_eq!(is_closed, !is_sound, "{message:?}");
    }
}

#[test]
fn a_repeat_names_an_entity_only_for_as_long_as_an_input_may_wait() {
    let mut game = Game::new(FAR);
    game.play(20, honest);
    let target = game.client().store().owned()[0].reference();
    game.play(20, |client, _| _ = client.send(&Run { east: 1, at: target }).unwrap());
    let paused = game.play(40, |_, _| {});
    let mut repeats = paused.iter().flatten().filter(|it| it.is_repeat()).map(|it| it.get::<Run>().unwrap());
    let (first, last) = (repeats.next().unwrap(), repeats.next_back().unwrap());
    assert_eq!((first.at, last.at, last.east), (target, Reference::NONE, 1));
}
