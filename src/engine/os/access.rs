//! Who may use a file: its owner, group, mode and access control list.

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr};
use rustix::io::Errno;

/// The mode with which to create a file that is about to be given another's access.
pub(super) const PRIVATE_MODE: u32 = 0o600;

const ACL_ATTRIBUTE: &str = "system.posix_acl_access";
const LONGEST_ATTRIBUTE_BYTES: usize = 64 << 10;
const ACL_VERSION: u32 = 2;
// Whom an entry of the list is for, in the order that the entries must have.
const OWNER: u16 = 0x01;
const NAMED_USER: u16 = 0x02;
const OWNING_GROUP: u16 = 0x04;
const NAMED_GROUP: u16 = 0x08;
const MASK: u16 = 0x10;
const OTHERS: u16 = 0x20;
const NO_ID: u32 = u32::MAX;
const READ_WRITE: u16 = 6;

#[derive(Clone, PartialEq, Eq)]
pub struct Access {
    owner: u32,
    group: u32,
    mode: u32,
    /// As the kernel stores it, if the file has one.
    acl: Option<Vec<u8>>,
}

impl Access {
    pub fn of(file: &File) -> io::Result<Self> {
        let (metadata, mut acl) = (file.metadata()?, vec![0; LONGEST_ATTRIBUTE_BYTES]);
        let acl = match fgetxattr(file, ACL_ATTRIBUTE, &mut acl[..]) {
            Err(Errno::NODATA | Errno::NOTSUP) => None,
            length => Some(acl[..length?].to_vec()),
        };
        Ok(Self {
            owner: metadata.uid(),
            group: metadata.gid(),
            mode: metadata.mode() & 0o777,
            acl,
        })
    }

    /// Gives this access to a new, private file as far as the process may, and never more than it.
    /// Only root may give a file away, and only a member may choose its group, so each step can fail.
    /// Returns the access that the file ends up with.
    pub(super) fn give_to(&self, file: &File) -> io::Result<Self> {
        // The rights of the group, or of a list's mask, must not go to anyone else.
        if fchown(file, None, Some(self.group)).is_ok() && set_acl(file, self.acl.as_deref()) {
            _ = file.set_permissions(Permissions::from_mode(self.mode));
        }
        _ = fchown(file, Some(self.owner), None);
        Self::of(file)
    }

    /// Lets everyone who has this access use a new, private file. An owner or a group that cannot be
    /// kept is named in the file's list instead.
    pub(super) fn share_with(&self, file: &File) -> io::Result<()> {
        let given = self.give_to(file)?;
        if given != *self
            && !set_acl(file, Some(&self.as_acl_for(&given)))
            && given.group != self.group
        {
            // With no lists, the file's group can be given only what everyone has.
            let everyone = self.mode & 0o007;
            _ = file
                .set_permissions(Permissions::from_mode(PRIVATE_MODE | everyone << 3 | everyone));
        }
        Ok(())
    }

    /// The list that grants the same rights on a file of another owner and group.
    fn as_acl_for(&self, file: &Self) -> Vec<u8> {
        let bits = |shift: u32| (self.mode >> shift & 7) as u16;
        let mut rights = BTreeMap::from([((OWNING_GROUP, NO_ID), bits(3))]);
        let entries = self.acl.as_deref().and_then(|acl| acl.get(4..)).unwrap_or_default();
        for entry in entries.as_chunks().0.iter().map(|&entry| u64::from_le_bytes(entry)) {
            // Where there is a list, the mode's bits for the group are its mask.
            rights.insert((entry as u16, (entry >> 32) as u32), (entry >> 16) as u16 & bits(3));
        }
        if file.group != self.group {
            let group = rights.insert((OWNING_GROUP, NO_ID), bits(0)).unwrap_or_default();
            *rights.entry((NAMED_GROUP, self.group)).or_default() |= group;
        }
        rights.insert((NAMED_USER, self.owner), bits(6));
        let fixed = [(OWNER, READ_WRITE), (MASK, READ_WRITE), (OTHERS, bits(0))];
        rights.extend(fixed.map(|(whom, granted)| ((whom, NO_ID), granted)));
        let mut acl = ACL_VERSION.to_le_bytes().to_vec();
        for ((whom, id), granted) in rights {
            acl.extend(
                (u64::from(whom) | u64::from(granted) << 16 | u64::from(id) << 32).to_le_bytes(),
            );
        }
        acl
    }
}

/// With `None`, removes the list that the file may have inherited from its folder.
fn set_acl(file: &File, acl: Option<&[u8]>) -> bool {
    match acl {
        Some(acl) => fsetxattr(file, ACL_ATTRIBUTE, acl, XattrFlags::empty()).is_ok(),
        None => {
            matches!(fremovexattr(file, ACL_ATTRIBUTE), Ok(()) | Err(Errno::NODATA | Errno::NOTSUP))
        }
    }
}
