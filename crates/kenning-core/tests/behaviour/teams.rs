//! Fields for an entity's team.

use crate::harness::*;

/// Three sessions where there is no fog, and a unit of the first one's team.
fn rig(profile: Profile) -> (Rig, [Session; 3], Entity) {
    let mut rig = Rig::new(foggy(profile));
    let (sessions, clear) = ([1, 2, 0].map(|mask| rig.join_as(mask)), rig.realm("clear").unwrap());
    sessions.into_iter().for_each(|session| rig.place(session, clear, MIDDLE).unwrap());
    let unit = rig.spawn_values("Unit", Some((clear, [1030.0, 1000.0, 0.0])), &[("side", 1u32.into())]).unwrap();
    (rig, sessions, unit)
}

#[test]
fn they_arrive_and_are_cleared_in_the_next_frame_whichever_side_changes() {
    for (profile, ticks) in
        [(sphere(50.0), 1), (sphere(50.0).band(8, 0.1), 1), (world(), 1), (sphere(50.0).every(4), 4)]
    {
        let (mut rig, sessions @ [red, blue, loner], unit) = rig(profile);
        let expect = |rig: &mut Rig, ammo: [Option<u8>; 3]| {
            rig.run(ticks);
            assert_eq!(sessions.map(|it| rig[it].entity(unit).value("ammo")), ammo.map(|it| it.map(Value::from)));
            assert_eq!(
                sessions.map(|it| rig.why_field(it, unit, "ammo").unwrap().is_held()),
                ammo.map(|it| it.is_some())
            );
        };
        expect(&mut rig, [Some(0), None, None]);
        rig.write(unit, "ammo", 9);
        expect(&mut rig, [Some(9), None, None]);
        rig.write(unit, "side", 2);
        expect(&mut rig, [None, Some(9), None]);
        rig.set_mask(red, 3).and(rig.set_mask(blue, 4)).unwrap();
        expect(&mut rig, [Some(9), None, None]);
        rig.control(loner, unit).unwrap();
        expect(&mut rig, [Some(9), None, Some(9)]);
        rig.write(unit, "ammo", 8);
        expect(&mut rig, [Some(8), None, Some(8)]);
        rig.control(loner, None).unwrap();
        expect(&mut rig, [Some(8), None, None]);
        assert_eq!(sessions.map(|it| (rig[it].traffic(), rig[it].resets())), [((1, 0), 1); 3]);
    }
}

#[test]
fn why_explains_each_audience() {
    let (mut rig, [red, blue, loner], unit) = rig(sphere(50.0));
    let (clear, far) = (rig.realm("clear").unwrap(), rig.mover(MIDDLE));
    rig.move_to_realm(far, clear, east(500.0)).unwrap();
    rig.control_all(loner, &[unit, far]).unwrap();
    rig.step();
    let asked =
        [(red, unit, "ammo"), (blue, unit, "ammo"), (loner, unit, "ammo"), (red, unit, "side"), (blue, unit, "hp")];
    let answers = [Why::SameTeam, Why::OtherTeam, Why::Controller, Why::NeverSent, Why::Geometry];
    assert_eq!(asked.map(|(session, entity, field)| rig.why_field(session, entity, field).unwrap()), answers);
    assert_eq!([red, loner].map(|it| rig.why_field(it, far, "gold").unwrap()), [Why::NotController, Why::Controller]);
    assert!(matches!(rig.why_field(red, unit, "amo"), Err(SessionError::Unknown { what: "field", .. })));
}

#[test]
fn a_declaration_that_cannot_work_says_what_to_change() {
    for (declaration, problem) in [
        (r#"{ position = "moving", fields.ammo = { type = "u8", to = "team" } }"#, "a field for the team and no team"),
        (r#"{ position = "moving", sight = 9 }"#, "`sight` and no team"),
        (r#"{ position = "moving", team = "side", fields.side = "u8" }"#, "make it a u32"),
        (r#"{ position = "none", fogged = true }"#, "`fogged` is only for a position"),
        (r#"{ position = "static", sight = 0, team = "side", fields.side = "u32" }"#, "above 0"),
        (r#"{ position = "static", sight = 228, team = "side", fields.side = "u32" }"#, "make `tile` at least 4.072"),
    ] {
        let schema: Schema = toml::from_str(&format!("tick_hz = 20\narchetypes.A = {declaration}")).unwrap();
        let error = Server::new(schema.realm("land", land().fog(4.0))).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
    for (tile, problem) in [(0.4, "make `tile` at least 0.5"), (f64::NAN, "finite"), (-1.0, "above 0")] {
        let error = Server::new(Schema::new(20).realm("land", land().fog(tile))).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}
