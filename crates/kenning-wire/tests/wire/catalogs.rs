//! Encoding and decoding catalogs.

use fastrand::Rng;
use kenning_wire::blend::Blend;
use kenning_wire::catalog::{self, ArchetypeInfo, Catalog, CommandInfo, EventInfo, FieldInfo, Selector, SetInfo};
use kenning_wire::declare::{Audience, FieldDecl, PositionKind};
use kenning_wire::field_type::{FieldType, FloatType, MAX_CAP};

use crate::random::{self, seeds};

fn bare() -> Catalog {
    let mut catalog = Catalog::default();
    (catalog.tick_hz, catalog.request_rate, catalog.request_depth) = (20, 1, 1);
    catalog
}

fn fields(rng: &mut Rng, audiences: usize) -> Vec<FieldInfo> {
    let to = &[Audience::All, Audience::Enter, Audience::Owner, Audience::None][..audiences];
    let field = |_| {
        let mut field = FieldDecl::from(random::field_type(rng)).to(to[rng.usize(..audiences)]);
        field.smooth = field.to == Audience::All && Blend::of(&field.field_type).is_some() && rng.bool();
        FieldInfo::new(&random::text(rng, 12), field.to, field.wire_type(), field.smooth)
    };
    (0..3).map(field).collect()
}

fn random_catalog(rng: &mut Rng) -> Catalog {
    let mut catalog = bare();
    (catalog.tick_hz, catalog.request_rate, catalog.group_limit) = (rng.u32(1..=1000), rng.u32(1..), rng.u32(..));
    for (index, name) in ["a", "b", "c"].into_iter().enumerate().take(rng.usize(..4)) {
        let position = [PositionKind::None, PositionKind::Static, PositionKind::Moving][rng.usize(..3)];
        let selector = [Selector::Region, Selector::Explicit, Selector::Shared][rng.usize(..3)];
        catalog.archetypes.push(ArchetypeInfo::new(name, position, rng.bool(), fields(rng, 4), rng.u32(1..4), None));
        catalog.commands.push(CommandInfo::new(name, rng.f64(), fields(rng, 1), rng.bool()));
        catalog.events.push(EventInfo::new(name, rng.bool(), fields(rng, 1)));
        catalog.sets.push(SetInfo::new(name, selector, rng.bool(), rng.bool(), vec![(index, rng.usize(..3))]));
        catalog.realm_kinds.push(format!("kind {name}"));
        catalog.profiles.push(format!("profile {name}"));
    }
    catalog
}

#[test]
fn a_catalog_comes_back_the_same() {
    for mut rng in seeds(500) {
        let catalog = random_catalog(&mut rng);
        assert_eq!(catalog::decode(&catalog::encode(&catalog)), Ok(catalog));
    }
}

#[test]
fn a_damaged_catalog_is_refused_or_is_a_sound_one() {
    let mut refused = 0;
    for mut rng in seeds(2000) {
        let bytes = catalog::encode(&random_catalog(&mut rng));
        match catalog::decode(&random::damaged(&mut rng, &bytes)) {
            Ok(catalog) => assert_eq!(catalog::decode(&catalog::encode(&catalog)), Ok(catalog)),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 1000);
}

#[test]
fn a_default_may_have_a_quaternion_but_not_a_packed_rotation() {
    for (leaf, is_sound) in [(FieldType::Quat(FloatType::F32), true), (FieldType::Rotation(FloatType::F32), false)] {
        for field_type in [leaf.clone(), FieldType::Array { len: 2, of: leaf.into() }] {
            let (mut catalog, mut field) = (bare(), FieldInfo::new("v", Audience::All, field_type, false));
            field.default = Some(kenning_wire::value::zero(&field.field_type));
            catalog.commands.push(CommandInfo::new("C", 1.0, vec![field], false));
            assert_eq!(catalog::decode(&catalog::encode(&catalog)).ok(), is_sound.then_some(catalog));
        }
    }
}

#[test]
fn each_limit_can_be_reached_and_not_passed() {
    fn event(count: usize, field_type: FieldType) -> EventInfo {
        EventInfo::new("e", false, vec![FieldInfo::new("f", Audience::All, field_type, false); count])
    }
    type Fill = fn(&mut Catalog, usize);
    let limits: [(usize, Fill); 11] = [
        (1000, |it, n| it.tick_hz = n as u32),
        (1024, |it, n| it.archetypes = vec![ArchetypeInfo::new("a", PositionKind::None, false, vec![], 1, None); n]),
        (1000, |it, n| {
            it.archetypes = vec![ArchetypeInfo::new("a", PositionKind::None, false, vec![], n as u32, None)]
        }),
        (1024, |it, n| it.commands = vec![CommandInfo::new("c", 1.0, vec![], false); n]),
        (1024, |it, n| it.events = vec![event(0, FieldType::Bool); n]),
        (1024, |it, n| it.realm_kinds = vec![String::new(); n]),
        (1024, |it, n| it.profiles = vec![String::new(); n]),
        (256, |it, n| it.sets = vec![SetInfo::new("s", Selector::Shared, false, false, vec![]); n]),
        (64, |it, n| it.events = vec![event(n, FieldType::Bool)]),
        (65_536, |it, n| it.events = vec![event(1, FieldType::Enum(vec![String::new(); n]))]),
        (MAX_CAP as usize, |it, n| it.events = vec![event(1, FieldType::Bytes { cap: n as u32 })]),
    ];
    for (limit, fill) in limits {
        let is_taken = [limit, limit + 1].map(|amount| {
            let mut catalog = bare();
            fill(&mut catalog, amount);
            catalog::decode(&catalog::encode(&catalog)).is_ok()
        });
        assert_eq!(is_taken, [true, false], "{limit}");
    }
}
