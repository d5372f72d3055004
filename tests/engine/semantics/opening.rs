//! What opening a file leaves behind.

use ctisam::{Database, Error};

use super::support::{Scratch, TABLE, assert_fails, items};

#[test]
fn creating_a_file_that_exists_keeps_its_contents() {
    let file = Scratch::after("store A=1");
    let again = Database::create(file.path()).unwrap();
    assert_eq!(again.read().unwrap().table(TABLE).unwrap().count().unwrap(), 1);
}

#[test]
fn a_job_leaves_no_new_file_without_a_table() {
    let folder = tempfile::tempdir().unwrap();
    let (path, options) = (folder.path().join("new.ism"), Database::options().create(true));
    let refused = |db: &Database| db.read()?.table(TABLE).map(drop);
    assert_fails!(options.with_file(&path, refused), Error::NoSuchTable { .. });
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    drop(Database::create(&path).unwrap());
    assert_fails!(options.with_file(&path, refused), Error::NoSuchTable { .. });
    assert!(path.exists(), "the job did not create it");

    let path = folder.path().join("kept.ism");
    let create = |db: &Database| {
        let mut transaction = db.write()?;
        transaction.create_table(TABLE, &items())?;
        transaction.commit()
    };
    options.with_file(&path, create).unwrap();
    assert_eq!(Database::open(path).unwrap().read().unwrap().table_names(), [TABLE]);
}
