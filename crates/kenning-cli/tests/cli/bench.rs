//! `kenning bench`.

use serde_json::Value as Json;

use crate::support::{Folder, Run};

const HEADER: &str = "tick,id,x,y,z,yaw,pitch,health";

/// Three entities that go round at 7.5 m/s. The third is away for a while.
fn rows() -> Vec<[String; 8]> {
    let present =
        (0..40).flat_map(|tick| (1..=3).map(move |id| (tick, id))).filter(|&(tick, id)| id < 3 || tick / 10 != 2);
    let row = |(tick, id): (i32, i32)| {
        let angle = f64::from(tick) / 16.0;
        // Sixty-fourths stay exact wherever the origin is.
        let [x, y] = [angle.cos(), angle.sin()].map(|unit| (256.0 * unit).round() / 64.0);
        [
            tick.into(),
            id.into(),
            x,
            y,
            f64::from(id) / 2.0,
            (5 * tick).into(),
            (tick - 20).into(),
            (100 - tick / 8).into(),
        ]
    };
    present.map(row).map(|row: [f64; 8]| row.map(|number| number.to_string())).collect()
}

fn csv(header: &str, rows: &[[String; 8]], line: impl Fn(&[String; 8]) -> String) -> String {
    rows.iter().fold(format!("{header}\n"), |text, row| text + &line(row) + "\n")
}

fn clean() -> String {
    csv(HEADER, &rows(), |row| row.join(","))
}

fn bench(file: impl AsRef<[u8]>, more: &[&str]) -> Run {
    Folder::new().with("trace.csv", file).run(&[&["bench", "--trace", "trace.csv", "--players", "6"], more].concat())
}

fn figures(file: impl AsRef<[u8]>, more: &[&str]) -> Json {
    let [figures] = bench(file, &[&["--json"], more].concat()).reports();
    assert_eq!(figures["verified"], true);
    figures
}

#[test]
fn a_trace_is_measured_at_its_rate() {
    for (rate, speed) in [("30", 7.5), ("60", 15.0)] {
        let figures = figures(clean(), &["--rate", rate]);
        let number = |pointer: &str| figures.pointer(pointer).and_then(Json::as_f64).unwrap();
        assert!((number("/players/median_speed") / speed - 1.0).abs() < 0.05, "{figures}");
        assert_eq!(number("/players/yaw_share"), 1.0);
        assert!((0.1..1.0).contains(&number("/record_share")) && number("/bytes_per_record") > 3.0, "{figures}");
        let stages: f64 = figures["stages_ms"].as_object().unwrap().values().filter_map(Json::as_f64).sum();
        assert!(
            number("/stages_ms/receive") > 0.0 && (stages / number("/ms_per_tick") - 1.0).abs() < 1e-6,
            "{figures}"
        );
    }
    let table = bench(clean(), &[]).output();
    assert!(["speed-up", "B/record", "receive", "new yaw in 100%"].iter().all(|part| table.contains(part)), "{table}");
}

#[test]
fn a_trace_reads_the_same_however_it_was_saved() {
    let (rows, hash) = (rows(), |file: &str| figures(file, &[])["hash"].clone());
    let mut by_id = rows.clone();
    by_id.sort_by(|a, b| b[1].cmp(&a[1]));
    let spreadsheet = csv("sep=;\nMatch 7\n\nTick;ID;X;Y;Z;Yaw;Pitch;Health;Note", &by_id, |row| {
        let id = if row[0] == "3" { format!("{},0", row[1]) } else { row[1].clone() };
        format!("{};\"{id}\";{};\"a; b\"\n;;;;;;;;", row[0], row[2..].join(";").replace('.', ","))
    });
    let backwards = csv("\u{feff}health\tpitch\tyaw\tz\ty\tx\tid\ttick", &rows, |row| {
        Vec::from_iter(row.iter().rev().map(String::as_str)).join("\t")
    });
    let far_away = csv(HEADER, &rows, |row| {
        let moved = |column: usize, by: f64| row[column].parse::<f64>().unwrap() + by;
        format!("{},{},{},{},{}", moved(0, 9e9), row[1], moved(2, 6e6), moved(3, -4e7), row[4..].join(","))
    });
    let expected = hash(&clean());
    for file in [spreadsheet.replace('\n', "\r\n"), backwards, far_away] {
        assert_eq!(hash(&file), expected, "{file}");
    }
    assert_eq!(figures(clean(), &["--threads", "2"])["hash"], expected);
    assert_ne!(hash(&clean().replace(",100\n", ",90\n")), expected);
}

#[test]
fn a_trace_may_be_flat_bare_or_vast() {
    let bare = figures(csv("tick,id,x,y", &rows(), |row| row[..4].join(",")), &[]);
    assert_eq!(bare["players"]["yaw_share"], 0.0);
    // It climbs and flies for 30 km, and then jumps to the far side of a planet.
    let flight = (0..3000).map(|tick| format!("{tick},jet,{},0,{}\n", 10 * tick + tick / 2990 * 9_000_000, 3 * tick));
    let vast = figures(format!("tick,id,x,y,z\n{}", String::from_iter(flight)), &[]);
    assert_eq!(vast["players"]["median_speed"].as_f64().unwrap().round(), 313.0);
}

#[test]
fn a_bad_trace_is_refused_with_its_line_and_cause() {
    for (file, complaint) in [
        ("", "it is empty"),
        ("tick,id,x,y\n", "line 1: no rows follow"),
        ("\ntick,name,x,y\n0,1,2,3\n", "line 2: the header lacks id"),
        ("tick,id,x,y,X\n", "line 1: the header has two columns named x"),
        ("tick,id,x,y\r\n0,1,2,3\r\n\r\n1,1,far,3\r\n", "line 4: x is not a number: \"far\""),
        ("tick,id,x,y\n0,1,NaN,3\n", "line 2: x is not a number"),
        ("tick,id,x,y\n0,1,2,1e300\n", "line 2: y is beyond 10^15"),
        ("tick,id,x,y\n0.5,1,2,3\n", "line 2: tick is not a whole number"),
        ("tick,id,x,y\n0,1,2\n", "line 2: y is empty"),
        ("tick,id,x,y\n0,1,2,5,3,5\n", "line 2: it has 6 fields, and the header has 4"),
        ("tick,id,x,y\n0,1,2,3\n1,1,2,3\n0,1.0,2,3\n", "line 4: this id already has a row for tick 0, on line 2"),
        ("tick;id;x;y\n0;1;2,5;3\n1;1;1.200;3\n", "line 3: x mixes points and commas"),
        ("tick,id,x,y\n0,1,999,3\n1,1,\"1,001\",3\n", "line 3: the comma in \"1,001\" may mark decimals or thousands"),
        ("tick,id,x,y\n0,1,2,3\n2,1,2,3\n", "no entity has rows for two ticks in a row"),
    ] {
        bench(file, &[]).assert_fails(2, &["trace.csv: ", complaint]);
    }
    bench(b"\x1f\x8b\x08\0cut short", &[]).assert_fails(2, &["trace.csv: it cannot be read"]);
    Folder::new().run(&["bench", "--trace", "absent.csv"]).assert_fails(2, &["absent.csv: "]);
    Folder::new().run(&["bench", "--scene", "mmo", "--rate", "60"]).assert_fails(2, &["--rate"]);
}

#[cfg(unix)]
#[test]
fn sockets_are_measured_against_a_bare_loop_that_writes_as_many_frames() {
    let reports: [Json; 2] = Folder::new().run(&["bench", "--sockets", "--bots", "8", "--json"]).reports();
    for (figures, transport) in reports.iter().zip(["tcp", "ws"]) {
        let number = |key: &str| figures[key].as_f64().unwrap();
        assert_eq!((figures["transport"].as_str(), number("bots")), (Some(transport), 8.0));
        assert!(["ms_per_tick", "bare_ms_per_tick"].iter().all(|key| number(key) > 0.0));
        // A bot that a busy machine holds up is skipped for a while.
        assert!(
            ["frames_per_tick", "bare_frames_per_tick"].iter().all(|key| (4.0..=8.0).contains(&number(key))),
            "{figures}"
        );
    }
    Folder::new().run(&["bench", "--bots", "8"]).assert_fails(2, &["--sockets"]);
}
