//! Lists all that can be reached through `kenning`, by the names that its user knows, so that code can move freely
//! between the modules behind it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use kenning_checks::{assert_listing_kept, cargo, output, read, root};
use public_api::{Builder, PublicItem};
use serde_json::Value as Json;

/// `kenning` has each of these whole, as a module.
const MODULES: [&str; 4] = ["kenning_bevy", "kenning_client", "kenning_mesh", "kenning_net"];
/// It picks items from these.
const PICKED: [&str; 3] = ["kenning_core", "kenning_derive", "kenning_wire"];
/// The hidden supertraits that keep the derived traits from being written by hand.
const SEALS: [&str; 2] = ["FromValues", "Record"];
/// The dependencies whose types may show. Each then stays at its major version for good.
const EXPOSED: [&str; 5] = ["axum", "bevy_app", "bevy_ecs", "serde_core", "tokio"];
/// Traits that a user cannot name, or that come and go with the compiler's version and with private fields.
const UNLISTED_TRAITS: [&str; 6] =
    ["Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"];

/// A line about an item, with the name of the type that it belongs to.
struct Entry {
    owner: String,
    line: String,
}

/// The same command as `scripts/test` has run, so that no dependency is checked again.
fn document() -> PathBuf {
    let mut cargo = cargo();
    cargo.args(["doc", "--workspace", "--no-deps", "--locked"]).env("RUSTDOC", root().join("scripts/rustdoc-json"));
    output(cargo.env("RUSTDOCFLAGS", "-Z unstable-options --output-format json"));
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("doc")
}

fn entries(path: &Path) -> Vec<Entry> {
    let api = Builder::from_rustdoc_json(path).omit_blanket_impls(true).build().unwrap();
    let json: Json = serde_json::from_str(&read(path)).unwrap();
    let raw = |item: &PublicItem| &json["index"][item.id().0.to_string()];
    let by_id: HashMap<_, _> = api.items().map(|item| (item.id(), item)).collect();
    let parent =
        |item: &PublicItem| by_id.get(&item.parent_id()?).copied().filter(|it| raw(it)["inner"]["module"].is_null());
    let is_listed = |item: &&PublicItem| {
        let implemented = &raw(item)["inner"]["impl"];
        let is_trait_member = parent(item).is_some_and(|it| !raw(it)["inner"]["impl"]["trait"].is_null());
        let name = implemented["trait"]["path"].as_str().and_then(|path| path.rsplit("::").next());
        match name {
            Some(name) => implemented["is_negative"] == false && !UNLISTED_TRAITS.contains(&name),
            None => !is_trait_member || !raw(item)["inner"]["assoc_type"].is_null(),
        }
    };
    let entry = |item: &PublicItem| {
        let owner = std::iter::successors(Some(item), |item| parent(item)).last().unwrap();
        let name = raw(owner)["name"].as_str().or(raw(owner)["inner"]["use"]["name"].as_str());
        let members = closed_members(raw(item), &json["index"]).map(|names| format!(" {{ {} }}", names.join(", ")));
        Entry { owner: name.unwrap().to_owned(), line: format!("{item}{}", members.unwrap_or_default()) }
    };
    api.items().filter(is_listed).map(entry).collect()
}

/// The members that a user has to name in full, in a `match`, a literal or an `impl`, so that one more would be a break.
fn closed_members<'a>(item: &Json, index: &'a Json) -> Option<Vec<&'a str>> {
    if item["attrs"].as_array()?.contains(&"non_exhaustive".into()) {
        return None;
    }
    let inner = &item["inner"];
    let records = [&inner["struct"]["kind"]["plain"], &inner["variant"]["kind"]["struct"]];
    let fields = records.into_iter().filter(|it| it["has_stripped_fields"] == false).map(|it| &it["fields"]);
    let ids = fields.chain([&inner["enum"]["variants"], &inner["trait"]["items"]]).find_map(Json::as_array)?;
    let required = ids.iter().map(|id| &index[id.to_string()]).filter(|it| it["inner"]["function"]["has_body"] != true);
    Some(required.filter_map(|member| member["name"].as_str()).collect())
}

/// Respells each path in a line of crate `home`, and notes the crate and the name of what it leads to.
fn respell(line: &str, home: &str, mentions: &mut BTreeSet<(String, String)>) -> String {
    let is_path = |letter: char| letter.is_alphanumeric() || "_:".contains(letter);
    let respell = |piece: &str| {
        let Some((source, rest)) = piece.split_once("::").filter(|(it, _)| it.starts_with(char::is_lowercase)) else {
            return piece.to_owned();
        };
        let item = &rest[rest.find(char::is_uppercase).unwrap_or(0)..];
        let name = item.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap();
        // A derive's path ends in `#[derive(Name)]`.
        mentions.extend((!name.is_empty()).then(|| (source.to_owned(), name.to_owned())));
        match source {
            "alloc" | "core" | "std" => item.to_owned(),
            "kenning" => rest.to_owned(),
            _ if PICKED.contains(&source) => item.to_owned(),
            _ => format!("{}::{}", source.trim_start_matches("kenning_"), if source == home { rest } else { item }),
        }
    };
    line.split_inclusive(|letter| !is_path(letter)).map(respell).collect()
}

/// The part of a dependency's version that cannot change without a break.
fn major_version(lock: &toml::Table, name: &str) -> String {
    let packages = lock["package"].as_array().unwrap();
    let version = packages.iter().find(|it| it["name"].as_str() == Some(name)).unwrap()["version"].as_str().unwrap();
    version.split('.').take(if version.starts_with("0.") { 2 } else { 1 }).collect::<Vec<_>>().join(".")
}

fn features() -> Vec<String> {
    let manifest: toml::Table = read(root().join("crates/kenning/Cargo.toml")).parse().unwrap();
    let features = manifest["features"].as_table().unwrap();
    let mut lines = Vec::new();
    for (name, implied) in features {
        let implied = implied.as_array().unwrap().iter().filter_map(|it| it.as_str());
        lines.push(format!("feature {name}"));
        lines.extend(implied.filter(|&it| features.contains_key(it)).map(|it| format!("feature {name} turns on {it}")));
    }
    lines
}

#[test]
fn every_released_item_is_kept_and_nothing_internal_shows() {
    let folder = document();
    let (mut listing, mut mentions, mut picked) = (BTreeSet::from_iter(features()), BTreeSet::new(), BTreeSet::new());
    for home in ["kenning"].into_iter().chain(MODULES).chain(PICKED) {
        for Entry { owner, line } in entries(&folder.join(format!("{home}.json"))) {
            if !PICKED.contains(&home) || picked.contains(&owner) {
                listing.insert(respell(&line, home, &mut mentions));
            }
            if !PICKED.contains(&home) && line.starts_with("pub use") {
                picked.insert(owner);
            }
        }
    }

    let lock = read(root().join("Cargo.lock")).parse().unwrap();
    for (source, name) in &mentions {
        let (source, name) = (source.as_str(), name.as_str());
        if PICKED.contains(&source) {
            assert!(picked.contains(name) || SEALS.contains(&name), "{name} of {source} shows, but is not exported");
        } else if !MODULES.contains(&source) && !["alloc", "core", "kenning", "std"].contains(&source) {
            assert!(EXPOSED.contains(&source), "{name} shows, and would pin the version of {source}");
            listing.insert(format!("exposes {source} {}", major_version(&lock, source)));
        }
    }
    assert_listing_kept("rust", &listing);
}
