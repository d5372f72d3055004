//! The forms in which a caller gives a record to be stored.

use super::Record;
use crate::engine::schema::{Value, from_tuples};

/// What to store or write. It is never named, but converts from:
///
/// - a tuple of up to 12 values, one for each column;
/// - a list of [`Value`]s, one for each column;
/// - bytes, for a table of byte records;
/// - a [`Record`], which another table takes by column name.
///
/// ```
/// # use ctisam::{Column, ColumnType, Database, KeyDef, TableDef, Value};
/// # let folder = tempfile::tempdir()?;
/// # let db = Database::create(folder.path().join("bank.ism"))?;
/// # let columns = [Column::new("id", ColumnType::Integer), Column::new("branch", ColumnType::Text)];
/// # let mut tx = db.write()?;
/// # let mut accounts = tx.create_table("accounts", &TableDef::columns(columns).key(KeyDef::on(["id"])))?;
/// accounts.store((1, "Oslo"))?;
/// accounts.store(&[Value::from(2), Value::Null])?;
/// accounts.store_all((3..=100).map(|id| (id, format!("branch {id}"))))?;
/// assert_eq!(accounts.as_table().count()?, 100);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Contents<'a>(Form<'a>);

#[derive(Clone, Debug)]
enum Form<'a> {
    Borrowed(Body<'a>),
    Values(Vec<Value<'a>>),
    Bytes(Vec<u8>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Body<'a> {
    Bytes(&'a [u8]),
    Values(&'a [Value<'a>]),
    Record(&'a Record),
    /// A record of either shape, as the table's present layout stores it.
    Encoded(&'a [u8]),
}

impl<'a> Contents<'a> {
    #[inline]
    pub(crate) fn of(body: Body<'a>) -> Self {
        Self(Form::Borrowed(body))
    }

    #[inline]
    pub(crate) fn body(&self) -> Body<'_> {
        match &self.0 {
            Form::Borrowed(body) => *body,
            Form::Values(values) => Body::Values(values),
            Form::Bytes(bytes) => Body::Bytes(bytes),
        }
    }
}

macro_rules! borrowed {
    ($([$($size:ident)?] $source:ty => $variant:ident,)*) => {$(
        impl<'a $(, const $size: usize)?> From<&'a $source> for Contents<'a> {
            #[inline]
            fn from(contents: &'a $source) -> Self {
                Self::of(Body::$variant(contents))
            }
        }
    )*};
}

borrowed! {
    [] [u8] => Bytes,
    [] Vec<u8> => Bytes,
    [N] [u8; N] => Bytes,
    [] [Value<'a>] => Values,
    [] Vec<Value<'a>> => Values,
    [N] [Value<'a>; N] => Values,
    [] Record => Record,
}

impl From<Vec<u8>> for Contents<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Form::Bytes(bytes))
    }
}

impl<'a> From<Vec<Value<'a>>> for Contents<'a> {
    fn from(values: Vec<Value<'a>>) -> Self {
        Self(Form::Values(values))
    }
}

from_tuples!(Contents: A a, B b, C c, D d, E e, F f, G g, H h, I i, J j, K k, L l);
