//! `kenning bots`.

use serde_json::json;

use crate::running::{Running, Served, WORLD, wait_until};

/// Makes a test of each function with bots that decode, and with bots that do not.
macro_rules! in_each_mode {
    ($($scenario:ident),* $(,)?) => {
        mod decoding {$(
            #[test]
            fn $scenario() {
                super::$scenario(&[]);
            }
        )*}
        mod not_decoding {$(
            #[test]
            fn $scenario() {
                super::$scenario(&["--no-decode"]);
            }
        )*}
    };
}

in_each_mode!(
    its_figures_agree_with_the_servers,
    bots_walk_and_time_their_commands_and_a_signal_ends_the_run_with_its_report,
    closes_and_errors_are_counted_by_cause_and_fail_the_run,
    bots_acknowledge_frames_of_any_size_and_point_their_cameras,
);

fn its_figures_agree_with_the_servers(mode: &[&str]) {
    let mut served = Served::new(WORLD);
    served.spawn_sign("a", [5, 5], "");
    served.tick();
    let flags = ["bots", &served.url, "--kind", "guest", "--count", "20", "--seconds", "2", "--json"];
    let [report] = served.folder.run(&[&flags, mode].concat()).reports();
    assert_eq!(["connected", "closed", "errors", "resets"].map(|key| &report[key]), [20, 0, 0, 20]);
    assert!(report["p50_ms"].as_f64().unwrap() <= report["p99_ms"].as_f64().unwrap());
    wait_until("they have said goodbye", || served.metric("sessions") == 0.0);
    assert_eq!(report["frames"].as_f64(), Some(served.metric("frames_total")));
    assert_eq!(report["bytes"].as_f64(), Some(served.metric("frame_bytes_total")));
}

fn bots_walk_and_time_their_commands_and_a_signal_ends_the_run_with_its_report(mode: &[&str]) {
    let walk = r#"commands.WalkTo.fields.point = "vec3"
        commands.WalkTo.fields.pace = { type = "u8", default = 3 }
        commands.WalkTo.fields.gait = { type = "struct", fields = { hop = { type = "optional", of = "u8" } } }
        [limits]"#;
    let mut served = Served::new(&WORLD.replace("[limits]", walk));
    served.spawn_sign("cart", [5, 5], "");
    served.spawn_sign("body", [5, 5], "");
    served.send(json!({ "op": "set", "id": "body", "parent": "cart", "pos": [1, 1] }));
    let flags = ["bots", &served.tcp, "--count", "1", "--seconds", "600"];
    let mut bots = Running::start(&mut served.folder.command(&[&flags, mode].concat()));
    assert_eq!(served.process.next("greeted")["kind"], "bot");
    served.send(json!({ "op": "open", "session": "s1", "profile": "member", "control": "body" }));
    // A bot sends its second only when the first has been settled.
    for sequence in 1..=2 {
        let fields = served.process.next("command")["fields"].clone();
        assert_eq!((&fields["pace"], &fields["gait"]), (&json!(3), &json!({ "hop": null })));
        let point = &fields["point"];
        assert!((0.0..=95.0).contains(&point[0].as_f64().unwrap()), "{point}");
        served.send(json!({ "op": "confirm", "session": "s1", "sequence": sequence }));
    }
    bots.signal("INT");
    let report = bots.finish().output();
    assert!(report.contains("1 connected, 0 closed, 0 errors") && report.contains("round trip of p50"), "{report}");
}

fn closes_and_errors_are_counted_by_cause_and_fail_the_run(mode: &[&str]) {
    let mut served = Served::new(WORLD);
    let flags = ["bots", &served.url, "--count", "3", "--seconds", "600", "--json"];
    let mut bots = Running::start(&mut served.folder.command(&[&flags, mode].concat()));
    (0..3).for_each(|_| _ = served.process.next("greeted"));
    served.send(json!({ "op": "open", "session": "s1", "profile": "member" }));
    for session in ["s1", "s2", "s3"] {
        served.send(json!({ "op": "kick", "session": session, "code": 100 }));
    }
    let run = bots.finish();
    run.assert_fails(1, &["3 of 3 bots"]);
    let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(["connected", "closed", "errors"].map(|key| &report[key]), [1, 1, 2]);
    assert_eq!(report["causes"]["the server closed the link: the application rejected the greeting (code 100)"], 2);

    served.folder.run(&[&["bots", "localhost"], mode].concat()).assert_fails(2, &["ws://"]);
    served.folder.run(&["bots", &served.url, "--count", "0"]).assert_fails(2, &["--count"]);
}

fn bots_acknowledge_frames_of_any_size_and_point_their_cameras(mode: &[&str]) {
    // Any frame that is not acknowledged holds up the next. A camera sees the middle of the yard, wherever it points.
    let world = WORLD.replace("[limits]", "[limits]\nin_flight_bytes = 1").replace("max_edge = 200", "max_edge = 1100");
    let mut served = Served::new(&world.replace("\"string\"", "{ type = \"string\", cap = 400000 }"));
    let flags = ["bots", &served.url, "--kind", "camera", "--count", "1", "--seconds", "600", "--json"];
    let mut bots = Running::start(&mut served.folder.command(&[&flags, mode].concat()));
    for (count, name) in (1..).zip(["a", "b", "c"]) {
        served.spawn_sign(name, [256, 256], &name.repeat(300_000));
        wait_until("it has been sent the sign", || served.metric("frame_bytes_total") > f64::from(count * 300_000));
    }
    bots.signal("INT");
    let [report] = bots.finish().reports();
    assert!(report["bytes"].as_u64().unwrap() > 600_000, "{report}");
}
