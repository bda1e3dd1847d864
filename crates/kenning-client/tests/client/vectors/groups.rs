//! Groups and aggregates.

use super::script::Script;
use crate::assemble::{self, *};
use crate::world::*;

const WHOLE: u8 = 0;
const WITHDRAWN: u8 = 1;
const RELEASED: u8 = 2;
const LEFT_OUT: u8 = 3;

pub fn groups(s: &mut Script) {
    use assemble::groups;
    s.play("a town completes and is withdrawn", enters(house(1, [0, 0], 3))).dump().lacks("complete");
    s.frame(b![enters(house(2, [64, 0], 3)), groups([(WHOLE, TOWNS, 3), (WHOLE, NEWS, 1), (LEFT_OUT, TOWNS, 4)])]);
    s.gives(&["frame 102", "entered House 2", "group news complete 1", "group towns complete 3"]);
    s.dump().has(&["complete news 1", "complete towns 3", "left-out towns 4"]);
    s.frame(groups([(WITHDRAWN, TOWNS, 3)])).gives(&["frame 103", "group towns withdrawn 3"]);
    s.dump().has(&["entity 2 House 0 {1,0} town=3", "left-out towns 4"]).lacks("complete towns");
    s.note("A second completion is counted, and is harmless.");
    s.frame(groups([(WHOLE, TOWNS, 3), (WHOLE, TOWNS, 3), (WHOLE, NEWS, 1), (LEFT_OUT, TOWNS, 0)]));
    s.gives(&["frame 104", "group news complete 1", "group towns complete 3", "group towns complete 3"]);
    s.dump().has(&["store tick=104 complete=1 applied=0 lost=0 repeats=2", "complete towns 3"]).lacks("left-out");
    s.frame(b![groups([(RELEASED, TOWNS, 3), (RELEASED, TOWNS, 9)]), leaves([1, 2]), groups([(WITHDRAWN, TOWNS, 8)])]);
    s.gives(&[
        "frame 105",
        "left House 1 2",
        "group towns released 3",
        "group towns released 9",
        "group towns withdrawn 8",
    ]);
    s.dump().has(&["complete news 1"]).lacks("complete towns");
    s.frame(groups([(LEFT_OUT, TOWNS, 1)])).gives(&["frame 106"]);
    s.reset(planet()).gives(&["frame 107 reset"]).dump().lacks("complete").lacks("left-out");
    s.has(&["store tick=107 complete=1 applied=0 lost=0 repeats=2"]);

    s.play("keys sort by their sign", b![]);
    for set in [BAGS, TOWNS] {
        s.frame(groups([5, -1, i64::MAX, i64::MIN, (1 << 53) + 1].map(|key| (WHOLE, set, key))));
    }
    s.dump().has(&[
        "complete bags -9223372036854775808 -1 5 9007199254740993 9223372036854775807",
        "complete towns 5 9007199254740993 9223372036854775807 9223372036854775808 18446744073709551615",
    ]);
}

pub fn aggregates(s: &mut Script) {
    s.play("aggregates", aggregate(1, 128.0, 2, b![3, 1, WOLF, 7, 0, 2, WOLF, var(300), 0, 2, HERO, 1]));
    s.dump().has(&["aggregate {128} 2", "tile 0 2 0 Hero 1", "tile 0 2 0 Wolf 300", "tile 3 1 0 Wolf 7"]);
    s.note("A row replaces a count, and 0 clears it, whether or not there is one.");
    s.frame(aggregate(0, 128.0, 2, b![3, 1, WOLF, 2, 0, 2, HERO, 0, 9, 9, HERO, 0])).gives(&["frame 102"]);
    s.dump().has(&["tile 0 2 0 Wolf 300", "tile 3 1 0 Wolf 2"]).lacks("tile 0 2 0 Hero").lacks("tile 9");
    let most = var(u32::MAX.into());
    s.frame(aggregate(1, 0.5, 2, b![most, most, HOUSE, most]));
    s.dump().has(&["aggregate {0.5} 2", "tile 4294967295 4294967295 0 House 4294967295"]).lacks("tile 3");
    s.reset(cave()).dump().lacks("tile");
    s.frame(b![aggregate(0, 32.0, 3, b![1, 2, 3, WOLF, 4]), aggregate(0, 32.0, 3, b![1, 2, 1, WOLF, 5])]);
    s.dump().has(&["aggregate {32} 3", "tile 1 2 1 Wolf 5", "tile 1 2 3 Wolf 4"]);
    s.frame(aggregate(1, 32.0, 3, b![])).dump().lacks("tile");
}
