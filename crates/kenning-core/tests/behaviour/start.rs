//! What is refused at start.

use crate::harness::*;

const LAND: &str = "[realms.land]\nmin = [0, 0]\nmax = [2048, 2048]\ncell = 32";

fn parsed(settings: &str, sections: &str) -> Schema {
    toml::from_str(&format!("tick_hz = 20\n{settings}\n{}\n{LAND}\n{sections}", include_str!("world.toml"))).unwrap()
}

/// The schema must have exactly one mistake, at `path`, whose text has `words` and then a fix.
#[track_caller]
fn assert_refused(schema: Schema, path: &str, words: &str) {
    let Err(error) = Server::new(schema) else { panic!("{path} was let by, despite {words:?}") };
    let [mistake] = error.mistakes() else { panic!("more than {words:?}:\n{error}") };
    assert!(mistake.path.join(".") == path && mistake.problem.contains(words), "{error}\nin place of {path}: {words}");
}

#[test]
fn only_profiles_that_say_so_are_public() {
    let schema = parsed("", "[profiles]\nguest = { world = {}, public = true }\nplayer = { world = {} }");
    assert_eq!(schema.public_profiles().collect::<Vec<_>>(), ["guest"]);
}

#[test]
fn each_mistake_in_a_profile() {
    for (body, words) in [
        ("of = ['Rock']", "0 observers: give it one"),
        ("world = {}\nsphere = { radius = 9 }", "2 observers: give it one"),
        (
            "sphere = { radius = 9 }\naround = 'controlled'\nat = { realm = 'land', point = [1, 1] }",
            "two centres: remove",
        ),
        ("world = {}\nof = ['Item']", "\"Item\" has no position, so it cannot be observed: deliver it through a group"),
        ("sphere = { radius = 0 }", "`radius` is 0: make it"),
        ("sphere = { radius = 9, leave = 8 }", "`leave` is below the radius"),
        ("sphere = { radius = 9, max = 8 }", "`max` is below the radius"),
        ("world = {}\nevery = 3", "`every` is 3: make it 1, 2 or 4"),
        ("sphere = { radius = 9 }\nbands = [{ every = 0, beyond = 0.5 }]", "`every` is 0: make it from 1 to 20"),
        ("sphere = { radius = 9 }\nbands = [{ every = 2, beyond = 5 }]", "fraction"),
        ("sphere = { radius = 9 }\nbands = [{ every = 4, beyond = 0.2 }, { every = 2, beyond = 0.5 }]", "faster"),
        ("world = {}\nbands = [{ every = 2, beyond = 0.5 }]", "only a Sphere has bands"),
        ("region = { max_edge = 9, near = 0 }", "`near` is 0"),
        ("world = {}\nof = ['Rok']", "no archetype \"Rok\": declare it, or use one of [\"Item\", \"Mover\", \"Rock\""),
        ("world = {}\ngroups.inns = {}", "no group set \"inns\""),
        ("world = {}\nnot_in = ['sea']", "no realm kind \"sea\""),
        ("world = {}\nat = { realm = 'sea', point = [1, 1] }", "no realm \"sea\""),
        ("world = {}\nat = { realm = 'land', point = [1] }", "two or three finite numbers"),
        ("world = {}\nnot_in = ['void']\nin.void.world = {}", "has a variant and is in `not_in`"),
        ("world = {}\naggregate = { tile = 9, rate_hz = 0, of = ['Rock'] }", "`rate_hz` is 0"),
        ("world = {}\naggregate = { tile = 9, rate_hz = 1, of = ['Rok'] }", "no archetype \"Rok\""),
    ] {
        assert_refused(parsed("", &format!("[profiles.p]\n{body}")), "profiles.p", words);
    }
    assert_refused(schema(world().in_kind("void", world().public())), "profiles.p.in.void", "cannot be `public`");
    assert_refused(schema(world().in_kind("sea", world())), "profiles.p.in.sea", "no realm kind \"sea\"");
    assert_refused(schema(world().in_kind("void", world().every(3))), "profiles.p.in.void", "`every` is 3");
}

#[test]
fn each_misuse_of_the_builder() {
    for (profile, words) in [
        (sphere(9.0).near_budget(5), "only a ClientRegion has a near budget"),
        (world().leave(5.0), "only a Sphere has a leave radius"),
        (world().max_radius(5.0), "only a Sphere has a maximum"),
        (sphere(9.0).at("land", MIDDLE).around_controlled(), "two centres"),
        (sphere(9.0).at("land", MIDDLE).at("land", [1.0; 2]), "two centres"),
        (world().in_kind("void", world()).in_kind("void", sphere(9.0)), "two variants"),
        (world().aggregate(counts()).aggregate(counts()), "two aggregates"),
    ] {
        assert_refused(schema(profile), "profiles.p", words);
    }
    assert_refused(schema(world()).profile("p", world()), "profiles.p", "declared twice");
}

fn counts() -> Aggregate {
    Aggregate::new(64.0, 1.0).of_named("Rock")
}

#[test]
fn each_mistake_in_a_group_set() {
    let region = |key, extent| format!("region = {{ archetype = 'Town', key = '{key}', extent = '{extent}' }}");
    let (towns, members) = (region("key", "extent"), "members.Rock = 'key'");
    let signed = "members.Coin = 'key'\n[archetypes.Coin]\nposition = 'none'\nfields.key = 'i32'";
    let used = |observer: &str, usage: &str| format!("{members}\n[profiles.p]\n{observer}\ngroups.set = {{ {usage} }}");
    let (ball, camera) = ("sphere = { radius = 9 }", "region = { max_edge = 9 }");
    for (selector, rest, path, words) in [
        ("", members, "groups.set", "0 selectors: give it one"),
        ("shared = 1\nexplicit = {}", members, "groups.set", "2 selectors: give it one"),
        ("shared = 0", members, "groups.set", "key 0"),
        ("shared = 1", "", "groups.set", "no members"),
        ("shared = 1\nleave = 5", members, "groups.set", "only a region set has `leave`"),
        ("explicit = { code = 7 }", members, "groups.set", "100 or more"),
        ("shared = 1", "members.Rock = 'note'", "groups.set", "no integer: give it an integer type"),
        ("shared = 1", "members.Rock = 'kee'", "groups.set", "field \"kee\""),
        ("shared = 1", "members.Rok = 'key'", "groups.set", "no archetype \"Rok\""),
        (&towns, signed, "groups.set", "signed and some are not"),
        (&region("extent", "extent"), members, "groups.set", "no integer"),
        (&region("key", "key"), members, "groups.set", "make it a box or a ball"),
        (&towns, &used("world = {}", "reach = 5"), "profiles.p", "needs a Sphere"),
        (&towns, &used(camera, "reach = 5"), "profiles.p", "needs a Sphere"),
        (&towns, &used(ball, ""), "profiles.p", "no `reach`"),
        ("shared = 1", &used(ball, "reach = 5"), "profiles.p", "remove its `reach`"),
        ("explicit = {}", &used(ball, "reach = 5"), "profiles.p", "remove its `reach`"),
        (
            "explicit = {}",
            &used("world = {}\nin.void.world = {}", ""),
            "profiles.p.in.void",
            "explicit group sets differ",
        ),
    ] {
        assert_refused(parsed("max_groups_per_session = 8", &format!("[groups.set]\n{selector}\n{rest}")), path, words);
    }
}

#[test]
fn the_counts_of_sets_and_the_group_limit_can_be_reached_and_not_passed() {
    let with_sets = |count: usize, per_archetype: usize| {
        let set = |index| format!("[groups.s{index}]\nshared = 1\nmembers.A{} = 'key'\n", index / per_archetype);
        let archetype = |index| format!("[archetypes.A{index}]\nposition = 'none'\nfields.key = 'u8'\n");
        parsed("", &(0..count).flat_map(|index| [set(index), archetype(index)]).collect::<String>())
    };
    Server::new(with_sets(256, 4).max_groups_per_session(1 << 20)).unwrap();
    assert_refused(with_sets(257, 4).max_groups_per_session(1), "groups", "there are 257: declare at most 256");
    assert_refused(with_sets(5, 5).max_groups_per_session(1), "archetypes.A0", "5 group sets: put it in at most 4");
    assert_refused(with_sets(1, 1), "max_groups_per_session", "required");
    assert_refused(with_sets(1, 1).max_groups_per_session((1 << 20) + 1), "max_groups_per_session", "1,048,576");
}

#[test]
fn each_mistake_in_an_archetype_a_message_a_realm_or_a_setting() {
    let wide: String = (0..65).map(|index| format!("fields.f{index} = 'u8'\n")).collect();
    for (path, body, words) in [
        ("archetypes.A", "position = 'static'\nmax_speed = 5", "only for a moving position"),
        ("archetypes.A", "position = 'moving'\ntolerance = 0", "`tolerance` is 0"),
        ("archetypes.A", "position = 'none'\nvisibility = 'team'", "no field \"team\""),
        ("archetypes.A", "position = 'none'\nvisibility = 'team'\nfields.team = 'u8'", "make it a u32"),
        ("archetypes.A", &format!("position = 'none'\n{wide}"), "65 fields"),
        ("archetypes.A", "position = 'none'\nfields.pet = { type = 'ref', targets = ['Cat'] }", "no archetype \"Cat\""),
        ("commands.C", "rate = -1", "`rate` is -1"),
        ("events.E", "fields.n = { type = 'u8', to = 'owner' }", "only for archetypes"),
        ("realms.r", "min = [0, 0]\nmax = [9, 9, 9]\ncell = 1", "two numbers each, or three"),
        ("realms.r", "min = [0, 9]\nmax = [9, 9]\ncell = 1", "put `max` above `min`"),
        ("realms.r", "min = [0, 0]\nmax = [9, 9]\ncell = 1\nposition_bits = 33", "from 8 to 32"),
        ("realms.r", "min = [0, 0]\nmax = [1e9, 9]\ncell = 1", "make `cell` at least 476.838"),
        ("realms.r", "min = [0, 0]\nmax = [9, 9]\ncell = 1\nparent = 'r'", "declare its parent first"),
    ] {
        assert_refused(parsed("", &format!("[{path}]\n{body}")), path, words);
    }
    assert_refused(declared(0, ""), "tick_hz", "from 1 to 1,000");
    assert_refused(declared(20, "").enter_budget(0), "enter_budget", "at least 1");
    assert_refused(declared(20, "").limits(|limits| limits.frame_bytes = 9), "limits.frame_bytes", "at least 1024");
}

#[test]
fn every_mistake_is_reported_at_once() {
    let schema = schema(sphere(500.0).every(3).of_named("Item")).profile("q", Profile::default()).enter_budget(0);
    let text = Server::new(schema.group("set", Group::shared(1))).unwrap_err().to_string();
    let paths: Vec<_> = text.lines().map(|line| line.split_once(':').unwrap().0).collect();
    let (settings, profiles) = paths.split_at(3);
    assert_eq!(settings, ["enter_budget", "max_groups_per_session", "groups.set"]);
    assert_eq!(profiles, ["profiles.p", "profiles.p", "profiles.q", "profiles.p"]);
}

/// The cell side that a profile's refusal asks for, if it is refused.
fn side_asked(profile: &Profile, height: f64, cell: f64) -> Option<f64> {
    let realm = Realm::volume([0.0; 3], [4096.0, 4096.0, height]).cell(cell);
    let text = Server::new(declared(20, "").realm("land", realm).profile("p", profile.clone())).err()?.to_string();
    assert!(text.starts_with("profiles.p") && text.contains("\"land\""), "{text}");
    text.split_once("at least ").unwrap().1.split_once(',').unwrap().0.parse().ok()
}

#[test]
fn a_window_may_span_15_cells_in_the_plane_13_in_a_volume_and_2809_in_all_for_a_footprint() {
    for (profile, height, side) in [
        (sphere(160.0), 1.0, 32.0),
        (sphere(20.0).max_radius(160.0), 1.0, 32.0),
        (sphere(150.0).leave(170.0), 1.0, 32.0),
        (sphere(128.0), 4096.0, 32.0),
        (sphere(160.0), 35.0, 35.0),
        (Profile::client_region(48.0 * 32.0), 1.0, 32.0),
        (Profile::client_region(9.0 * 32.0), 4096.0, 32.0),
    ] {
        assert_eq!(
            [side, side - 0.001, 2.0].map(|cell| side_asked(&profile, height, cell)),
            [None, Some(side), Some(side)]
        );
    }
}

#[test]
fn the_cell_side_that_a_refusal_asks_for_works() {
    for hundredths in (100..20_000).step_by(37) {
        let profile = sphere(f64::from(hundredths) / 100.0);
        let side = side_asked(&profile, 0.01, 0.1).unwrap();
        assert_eq!(side_asked(&profile, 0.01, side), None, "{hundredths}");
    }
}

#[test]
fn a_window_is_judged_only_in_the_realms_that_it_serves() {
    let profile = sphere(160.0).in_kind("indoors", sphere(5.0)).not_in("void");
    let fine = [land().kind("indoors"), land().kind("void"), land().simulation_only()].map(|realm| realm.cell(1.0));
    Server::new(fine.into_iter().zip(["a", "b", "c"]).fold(schema(profile), |all, (it, name)| all.realm(name, it)))
        .unwrap();
}

/// Each `<number>` is replaced in turn.
const EXTREMES_IN: &str = "
    [realms.space]
    min = [<0>, 0, <0>]
    max = [<400>, <400>, <400>]
    cell = <64>
    position_bits = <24>
    unobserved = { every = <2> }
    [archetypes.Ship]
    position = 'moving'
    max_speed = <50>
    tolerance = <0.05>
    fields.key = 'u32'
    [groups.towns]
    region = { archetype = 'Town', key = 'key', extent = 'extent' }
    members.Ship = 'key'
    leave = <5>
    [commands.Fire]
    rate = <5>
    [profiles.p]
    sphere = { radius = <60>, leave = <70>, max = <80> }
    at = { realm = 'space', point = [<200>, 200, <200>] }
    of = ['Ship']
    bands = [{ every = 2, beyond = <0.5> }]
    groups.towns.reach = <20>
    aggregate = { tile = <50>, rate_hz = <5>, radius = <100>, of = ['Ship'] }
    [profiles.camera]
    region = { max_edge = <100>, near = <2> }
    of = ['Ship']";

#[test]
fn an_extreme_number_anywhere_is_refused_or_works() {
    let pieces: Vec<_> = EXTREMES_IN.split(['<', '>']).collect();
    let extremes =
        ["0", "-1", "1", "8", "32", "nan", "inf", "1e-9", "1e-300", "5e-324", "1e9", "-1e9", "1.7e308", "-1.7e308"];
    let extremes = extremes.into_iter().chain(["4294967295", "9223372036854775807"]);
    let mut started = 0;
    for (index, extreme) in (1..pieces.len()).step_by(2).flat_map(|index| extremes.clone().map(move |it| (index, it))) {
        let sections = [&pieces[..index], &[extreme], &pieces[index + 1..]].concat().concat();
        let text = format!("tick_hz = 20\nmax_groups_per_session = 2\n{}{sections}", include_str!("world.toml"));
        let Ok(schema) = toml::from_str::<Schema>(&text) else { continue };
        if Server::new(schema.clone()).is_ok() {
            println!("{}{extreme}", pieces[index - 1]);
            fly(Rig::new(schema));
            started += 1;
        }
    }
    assert!(started > 100, "{started}");
}

#[test]
fn any_limit_works_at_its_least_and_at_its_most() {
    let defaults = toml::Table::try_from(Limits::default()).unwrap();
    for (name, value) in defaults.keys().flat_map(|name| [0, 1, 1024, 2000, 4096, u32::MAX].map(|value| (name, value)))
    {
        let sections = EXTREMES_IN.replace(['<', '>'], "");
        let settings = format!("tick_hz = 20\nmax_groups_per_session = 2\nlimits.{name} = {value}");
        let schema: Schema = toml::from_str(&format!("{settings}\n{}{sections}", include_str!("world.toml"))).unwrap();
        match Server::new(schema.clone()) {
            Ok(_) if (name.as_str(), value) == ("sessions", 1) => {}
            Ok(_) => fly(Rig::new(schema)),
            Err(error) => {
                assert!(value < 4096 && error.to_string().starts_with(&format!("limits.{name}: ")), "{error}")
            }
        }
    }
}

/// Moves ships before both profiles. Neither end may panic or refuse the other's bytes.
fn fly(mut rig: Rig) {
    let (space, sessions) = (rig.land(), [rig.join("p"), rig.join("camera")]);
    let spawn =
        |x| rig.spawn_values("Ship", Some((space, [x, 1.0, 1.0].map(|it| it * x))), &[("key", 1u32.into())]).ok();
    let ships: Vec<_> = [0.0, 1.0, 14.0, 20.0].into_iter().filter_map(spawn).collect();
    rig.town(1, [200.0; 2], 50.0);
    rig.step();
    _ = rig[sessions[1]].client.set_footprint(&[[0.0; 3], [400.0, 0.0, 0.0], [0.0, 400.0, 0.0], [0.0, 0.0, 400.0]]);
    _ = rig[sessions[0]].client.send_values("Fire", &[]);
    for tick in 0..12 {
        let along = |index: u32| [190.0 + f64::from(tick * index), 200.0, 200.0];
        _ = rig.set_positions(ships.iter().copied().zip((0..).map(along)));
        rig.step();
        assert!(rig.realms_to_step().eq([space]));
    }
    for session in sessions {
        assert!(!rig[session].frames.is_empty() && rig[session].close_reason() != Some(CloseReason::Malformed));
    }
}
