//! Every relative link in the repository's Markdown leads to a file, and to a heading if it names one.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use kenning_checks::{read, root};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// The pages that git has or would add. A release's are never edited, so they are left out.
fn pages() -> Vec<PathBuf> {
    let flags = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", "*.md", ":!released"];
    let output = Command::new("git").args(flags).current_dir(root()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let names = String::from_utf8(output.stdout).unwrap();
    names.split('\0').map(|name| root().join(name)).filter(|page| page.is_file()).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(text: &str) -> BTreeSet<String> {
    let (mut anchors, mut words) = (BTreeSet::new(), String::new());
    for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(part) | Event::Code(part) => words.push_str(&part),
            Event::End(TagEnd::Heading(_)) => {
                let mut slug = words.to_lowercase().replace(' ', "-");
                slug.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
                let mut anchor = slug.clone();
                let mut repeats = 0;
                while !anchors.insert(anchor) {
                    repeats += 1;
                    anchor = format!("{slug}-{repeats}");
                }
            }
            _ => {}
        }
    }
    anchors
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    if anchor.is_empty() {
        return target.exists();
    }
    fs::read_to_string(target).is_ok_and(|text| anchors(&text).contains(anchor))
}

/// The relative links and images in `text` that lead nowhere from `page`, each with its line.
fn broken_links(page: &Path, text: &str) -> Vec<(usize, String)> {
    let mut broken = Vec::new();
    for (event, span) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            && !dest_url.contains(':')
            && !leads_somewhere(page, &dest_url)
        {
            broken.push((text[..span.start].split('\n').count(), dest_url.into_string()));
        }
    }
    broken
}

#[test]
fn every_relative_link_resolves() {
    let pages = pages();
    assert!(pages.contains(&root().join("README.md")));
    let mut faults = Vec::new();
    for page in pages {
        for (line, link) in broken_links(&page, &read(&page)) {
            faults.push(format!("{}:{line}: {link}", page.strip_prefix(root()).unwrap().display()));
        }
    }
    assert!(faults.is_empty(), "these lead nowhere:\n{}", faults.join("\n"));
}

#[test]
fn a_missing_file_image_or_heading_is_found() {
    let text = "[a](README.md#kenning) [b](docs) [c](https://example.com/#x) `[d](code)`\n\
                [e](absent.md) ![f](absent.png)\n\
                [g](#absent)";
    let expected = [(2, "absent.md"), (2, "absent.png"), (3, "#absent")].map(|(line, link)| (line, link.to_owned()));
    assert_eq!(broken_links(&root().join("README.md"), text), expected);
}

#[test]
fn headings_have_the_anchors_that_github_gives_them() {
    let text = "# 1. Run `kenning sim`, twice\n## Again\n## Again\n```sh\n# a comment\n```";
    assert!(anchors(text).iter().eq(["1-run-kenning-sim-twice", "again", "again-1"]));
}
