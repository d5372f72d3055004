//! A tree against a `BTreeMap`, with keys from one byte to the largest that fits.

use std::collections::{BTreeMap, BTreeSet};

use super::{Direction, Pages};
use crate::engine::format::PageRef;
use crate::engine::os::{DataFile, Host, Purpose};

fn key(random: &mut fastrand::Rng, longest: usize) -> Vec<u8> {
    // Long shared starts and trailing zeros are what comparing by heads could get wrong.
    let mut key = vec![random.u8(..2); random.usize(..=longest).min(random.usize(..=longest))];
    key.extend((0..random.usize(1..4)).map(|_| [0, 1, 7, 200, 255][random.usize(..5)]));
    key
}

#[test]
fn a_tree_agrees_with_a_map() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let file = DataFile::open(Host::default(), file.path(), Purpose::Reading).unwrap();
    for (seed, longest) in [(1, 4), (2, 24), (3, 200), (4, 2020)] {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (mut pages, mut root) = (Pages::new(file.window(0).unwrap()), PageRef::default());
        let mut map = BTreeMap::new();
        for step in 0..4000 {
            let (probe, value) = (key(random, longest), vec![step as u8; random.usize(..12)]);
            match random.u8(..100) {
                0 => {
                    let last = key(random, longest);
                    pages.remove_range(&mut root, &probe, &last).unwrap();
                    map.retain(|key, _| !(&probe..=&last).contains(&key));
                }
                1..3 => {
                    let fresh = (0..100).map(|_| (key(random, longest), value.clone()));
                    let fresh: BTreeMap<_, _> =
                        fresh.filter(|(key, _)| !map.contains_key(key)).collect();
                    let entries = || fresh.iter().map(|(key, value)| (&key[..], &value[..]));
                    // The last comes twice, and is refused the second time.
                    let (twice, last) =
                        (entries().chain(entries().next_back()), entries().next_back());
                    let refused = pages.insert_ascending(&mut root, twice).unwrap();
                    assert_eq!(refused, last.map(|(_, value)| value));
                    map.extend(fresh);
                }
                3..40 => {
                    let removed = pages.remove(&mut root, &probe).unwrap();
                    assert_eq!(removed.map(|value| value.to_vec()), map.remove(&probe));
                }
                _ => {
                    pages.insert(&mut root, &probe, &value).unwrap();
                    map.insert(probe.clone(), value);
                }
            }
            let gap = key(random, longest);
            let borrowed = |(key, value)| (Vec::as_slice(key), Vec::as_slice(value));
            assert_eq!(pages.get(root, &gap).unwrap(), map.get(&gap).map(Vec::as_slice));
            assert_eq!(
                pages.at_or_above(root, &gap).unwrap(),
                map.range(gap.clone()..).next().map(borrowed)
            );
            assert_eq!(
                pages.below(root, &gap).unwrap(),
                map.range(..gap).next_back().map(borrowed)
            );
            if step % 200 == 0 {
                let backward = pages.cursor(root, Direction::Backward, None).unwrap();
                assert!(backward.map(Result::unwrap).eq(map.iter().rev().map(borrowed)));
                let mut reached = 0;
                let mut count = |_, _| {
                    reached += 1;
                    Ok(())
                };
                pages.visit(root, &mut count).unwrap();
                assert_eq!(reached, pages.draft_count());
            }
        }
    }
}

#[test]
fn savepoints_bring_back_the_tree_and_its_idle_drafts() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let file = DataFile::open(Host::default(), file.path(), Purpose::Reading).unwrap();
    let random = &mut fastrand::Rng::with_seed(5);
    let (mut pages, mut root) = (Pages::new(file.window(0).unwrap()), PageRef::default());
    let (mut keys, mut saved) = (BTreeSet::new(), Vec::new());
    for _ in 0..3000 {
        match random.u8(..10) {
            0..2 if saved.len() < 5 => {
                pages.push_savepoint();
                saved.push((root, keys.clone()));
            }
            2..4 if !saved.is_empty() => {
                let depth = random.usize(..saved.len());
                pages.remove_savepoint(depth);
                saved.remove(depth);
            }
            4 if !saved.is_empty() => {
                pages.restore_savepoint();
                (root, keys) = saved[saved.len() - 1].clone();
            }
            5..7 => {
                let (first, last) = (key(random, 1000), key(random, 1000));
                pages.remove_range(&mut root, &first, &last).unwrap();
                keys.retain(|key| !(&first..=&last).contains(&key));
            }
            _ => (0..20).map(|_| key(random, 1000)).for_each(|key| {
                pages.insert(&mut root, &key, &[]).unwrap();
                keys.insert(key);
            }),
        }
        let entries = pages.cursor(root, Direction::Forward, None).unwrap();
        assert!(entries.map(|entry| entry.unwrap().0).eq(&keys));
        assert_eq!(pages.unsealed(root).unwrap(), pages.draft_count());
    }
}
