//! Files that several users share.

#![allow(unsafe_code)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::thread;

use ctisam::{Database, Error, Wait};
use rustix::fs::{XattrFlags, getxattr, setxattr};
use tempfile::TempDir;

use super::surroundings::{create, names_in, put};

const OWNER: u32 = 61_001;
const MEMBER: u32 = 61_002;
const GUEST: u32 = 61_003;
const STRANGER: u32 = 61_004;
const TEAM: u32 = 62_000;
const ACL: &str = "system.posix_acl_access";

/// Runs `work` on a thread that has become this user, whose own group has the same number.
fn as_user<T: Send>(user: u32, groups: &[u32], work: impl FnOnce() -> T + Send) -> T {
    let run = || {
        // SAFETY: the pointer is to a live list. Unlike libc's wrappers, these affect one thread.
        unsafe {
            assert_eq!(libc::syscall(libc::SYS_setgroups, groups.len(), groups.as_ptr()), 0);
            assert_eq!(libc::syscall(libc::SYS_setresgid, user, user, user), 0);
            assert_eq!(libc::syscall(libc::SYS_setresuid, user, user, user), 0);
        }
        work()
    };
    thread::scope(|scope| scope.spawn(run).join().unwrap())
}

/// A list that lets the owner, the group and one more user read and write.
fn acl_naming(user: u32) -> Vec<u8> {
    let entries = [(1, 6, !0), (2, 6, user), (4, 6, !0), (16, 6, !0), (32, 0, !0)];
    let words = entries.into_iter().flat_map(|(whom, rights, id)| [whom | rights << 16, id]);
    [2].into_iter().chain(words).flat_map(u32::to_le_bytes).collect()
}

/// A file of the owner and the team, and by its list of the guest, in a folder of this mode.
fn shared_file(folder_mode: u32) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(folder.path(), Permissions::from_mode(folder_mode)).unwrap();
    let path = folder.path().join("f.ism");
    drop(create(&path));
    chown(&path, Some(OWNER), Some(TEAM)).unwrap();
    setxattr(&path, ACL, &acl_naming(GUEST), XattrFlags::empty()).unwrap();
    (folder, path)
}

fn access(path: &Path) -> (u32, u32, u32, Option<Vec<u8>>) {
    let (metadata, mut acl) = (path.metadata().unwrap(), [0; 256]);
    let acl = getxattr(path, ACL, &mut acl[..]).ok().map(|length| acl[..length].to_vec());
    (metadata.uid(), metadata.gid(), metadata.mode() & 0o777, acl)
}

#[test]
#[ignore = "needs root, to act as other users"]
fn compacting_keeps_who_may_use_the_file_or_is_refused() {
    let (folder, path) = shared_file(0o777);
    let before = access(&path);
    Database::compact(&path, Wait::No).unwrap();
    as_user(OWNER, &[TEAM], || Database::compact(&path, Wait::No)).unwrap();
    for (user, groups) in [(MEMBER, &[TEAM][..]), (OWNER, &[])] {
        let refused = as_user(user, groups, || Database::compact(&path, Wait::No));
        assert!(matches!(refused, Err(Error::Invalid { .. })), "{refused:?}");
    }
    assert_eq!(access(&path), before);
    assert_eq!(names_in(folder.path()), ["f.ism"]);
}

#[test]
#[ignore = "needs root, to act as other users"]
fn a_backup_is_no_more_readable_than_its_source() {
    let (folder, path) = shared_file(0o777);
    setxattr(folder.path(), "system.posix_acl_default", &acl_naming(STRANGER), XattrFlags::empty())
        .unwrap();
    let backup = |user: u32, groups| {
        let copy = folder.path().join(user.to_string());
        as_user(user, groups, || Database::open(&path).unwrap().backup(&copy)).unwrap();
        assert!(as_user(STRANGER, &[user], || fs::read(&copy)).is_err());
        access(&copy)
    };
    assert_eq!(backup(OWNER, &[TEAM]), access(&path));
    assert_eq!(backup(MEMBER, &[TEAM]), (MEMBER, TEAM, 0o660, Some(acl_naming(GUEST))));
    assert_eq!(backup(GUEST, &[]).2, 0o600);
    rustix::fs::removexattr(&path, ACL).unwrap();
    assert_eq!(backup(0, &[]), (OWNER, TEAM, 0o660, None));
}

#[test]
#[ignore = "needs root, to act as other users"]
fn whoever_opens_a_file_first_lets_its_other_users_in_and_nobody_else() {
    let users = [(OWNER, &[][..]), (MEMBER, &[TEAM]), (GUEST, &[])];
    for (first, groups) in users {
        let (_folder, path) = shared_file(0o1777);
        let _open = as_user(first, groups, || Database::open(&path)).unwrap();
        for (user, groups) in users {
            as_user(user, groups, || put(&Database::open(&path)?, user.into(), 1)).unwrap();
        }
        assert!(as_user(STRANGER, &[first], || fs::read(path.with_extension("ism-lock"))).is_err());
    }
}

#[test]
#[ignore = "needs root, to act as other users"]
fn a_lock_file_that_another_user_left_in_a_sticky_folder_keeps_nobody_out() {
    let (folder, path) = shared_file(0o1777);
    let lock_path = path.with_extension("ism-lock");
    as_user(MEMBER, &[TEAM], || {
        let database = Database::open(&path).unwrap();
        fs::hard_link(&lock_path, folder.path().join("left")).unwrap();
        drop(database);
        fs::rename(folder.path().join("left"), &lock_path).unwrap();
    });
    let first = as_user(OWNER, &[TEAM], || Database::open(&path)).unwrap();
    as_user(GUEST, &[], || put(&Database::open(&path)?, 1, 1)).unwrap();
    assert_eq!(first.read().unwrap().table("t").unwrap().count().unwrap(), 1);
}
