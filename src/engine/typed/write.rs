//! Takes a struct apart into the values of a record.

use serde::ser::{Impossible, SerializeMap, SerializeSeq, SerializeStruct, SerializeTuple};
use serde::{Serialize, Serializer};

use super::{Mismatch, exactly};
use crate::engine::schema::{Column, Decimal, Value};

/// For each column, the value of the field of its name, if there is one.
pub(super) fn record<T: Serialize + ?Sized>(
    columns: &[Column],
    record: &T,
) -> Result<Vec<Option<Value<'static>>>, Mismatch> {
    let mut fields = StructFields { columns, values: vec![None; columns.len()], next: 0 };
    match record.serialize(Taker(Some(&mut fields)))? {
        Taken::Record => Ok(fields.values),
        Taken::Value(_) => Err(Mismatch("a record must be a struct with named fields".into())),
    }
}

fn value_of<T: Serialize + ?Sized>(field: &T) -> Result<Value<'static>, Mismatch> {
    match field.serialize(Taker(None))? {
        Taken::Value(value) => Ok(value),
        Taken::Record => Err(nested()),
    }
}

fn nested() -> Mismatch {
    Mismatch("a column holds one plain value; use #[serde(flatten)], or store it as text".into())
}

struct StructFields<'c> {
    columns: &'c [Column],
    values: Vec<Option<Value<'static>>>,
    /// The column that the next value goes to.
    next: usize,
}

impl StructFields<'_> {
    fn find(&mut self, name: &str) -> Result<(), Mismatch> {
        // A struct's fields mostly come in column order, so the search starts where it left off.
        let mut order = (self.next..self.columns.len()).chain(0..self.next);
        let found = order.find(|&index| self.columns[index].name.eq_ignore_ascii_case(name));
        self.next = found.ok_or_else(|| {
            Mismatch(format!("it has no column {name:?}; add one, or skip the field"))
        })?;
        Ok(())
    }

    fn fill<T: Serialize + ?Sized>(&mut self, field: &T) -> Result<(), Mismatch> {
        let Some(Column { name, kind, .. }) = self.columns.get(self.next) else {
            return Err(Mismatch("it gives a value without a name".into()));
        };
        let value = value_of(field).and_then(|value| exactly(value, *kind));
        let value = value.map_err(|mismatch| mismatch.in_column(name))?;
        if self.values[self.next].replace(value).is_some() {
            return Err(Mismatch("two fields have this name".into()).in_column(name));
        }
        self.next += 1;
        Ok(())
    }
}

enum Taken {
    /// The fields of a struct or a map, which are now in [`StructFields`].
    Record,
    Value(Value<'static>),
}

/// A serializer for a whole record if it holds a `StructFields` to fill, and otherwise for the
/// value of one field.
struct Taker<'f, 'c>(Option<&'f mut StructFields<'c>>);

macro_rules! plain {
    ($($method:ident($source:ty) as $carrier:ty,)*) => {$(
        fn $method(self, value: $source) -> Result<Taken, Mismatch> {
            Ok(Taken::Value(<$carrier>::from(value).into()))
        }
    )*};
}

macro_rules! refused {
    ($($method:ident($($argument:ty),*),)*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<Impossible<Taken, Mismatch>, Mismatch> {
            Err(nested())
        }
    )*};
}

type Name = &'static str;

impl<'f, 'c> Serializer for Taker<'f, 'c> {
    type Ok = Taken;
    type Error = Mismatch;
    type SerializeSeq = ByteList;
    type SerializeTuple = ByteList;
    type SerializeMap = &'f mut StructFields<'c>;
    type SerializeStruct = &'f mut StructFields<'c>;
    type SerializeTupleStruct = Impossible<Taken, Mismatch>;
    type SerializeTupleVariant = Impossible<Taken, Mismatch>;
    type SerializeStructVariant = Impossible<Taken, Mismatch>;

    plain! {
        serialize_bool(bool) as bool,
        serialize_i8(i8) as i64,
        serialize_i16(i16) as i64,
        serialize_i32(i32) as i64,
        serialize_i64(i64) as i64,
        serialize_u8(u8) as i64,
        serialize_u16(u16) as i64,
        serialize_u32(u32) as i64,
        serialize_f32(f32) as f64,
        serialize_f64(f64) as f64,
        serialize_char(char) as String,
        serialize_str(&str) as String,
        serialize_bytes(&[u8]) as Vec<u8>,
    }

    refused! {
        serialize_tuple_struct(Name, usize),
        serialize_tuple_variant(Name, u32, Name, usize),
        serialize_struct_variant(Name, u32, Name, usize),
    }

    fn serialize_u64(self, value: u64) -> Result<Taken, Mismatch> {
        self.serialize_i128(value.into())
    }

    fn serialize_i128(self, value: i128) -> Result<Taken, Mismatch> {
        let number = Decimal::new(value, 0).map_err(serde::ser::Error::custom)?;
        Ok(Taken::Value(number.into()))
    }

    fn serialize_u128(self, value: u128) -> Result<Taken, Mismatch> {
        self.serialize_i128(value.try_into().map_err(serde::ser::Error::custom)?)
    }

    fn serialize_none(self) -> Result<Taken, Mismatch> {
        Ok(Taken::Value(Value::Null))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Taken, Mismatch> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<Taken, Mismatch> {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: Name) -> Result<Taken, Mismatch> {
        self.serialize_none()
    }

    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Result<Taken, Mismatch> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: Name,
        value: &T,
    ) -> Result<Taken, Mismatch> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        _: Name,
        _: &T,
    ) -> Result<Taken, Mismatch> {
        Err(nested())
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<ByteList, Mismatch> {
        Ok(ByteList(Vec::new()))
    }

    fn serialize_tuple(self, length: usize) -> Result<ByteList, Mismatch> {
        self.serialize_seq(Some(length))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self::SerializeMap, Mismatch> {
        self.0.ok_or_else(nested)
    }

    fn serialize_struct(self, _: Name, _: usize) -> Result<Self::SerializeStruct, Mismatch> {
        self.serialize_map(None)
    }
}

impl SerializeStruct for &mut StructFields<'_> {
    type Ok = Taken;
    type Error = Mismatch;

    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: Name,
        field: &T,
    ) -> Result<(), Mismatch> {
        self.find(name)?;
        self.fill(field)
    }

    /// A field left out by `skip_serializing_if` is NULL; it must not keep its stored value.
    fn skip_field(&mut self, name: Name) -> Result<(), Mismatch> {
        self.find(name).map_or(Ok(()), |()| self.fill(&()))
    }

    fn end(self) -> Result<Taken, Mismatch> {
        Ok(Taken::Record)
    }
}

impl SerializeMap for &mut StructFields<'_> {
    type Ok = Taken;
    type Error = Mismatch;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, name: &T) -> Result<(), Mismatch> {
        self.find(&value_of(name)?.to_string())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, field: &T) -> Result<(), Mismatch> {
        self.fill(field)
    }

    fn end(self) -> Result<Taken, Mismatch> {
        Ok(Taken::Record)
    }
}

/// Serde presents `Vec<u8>` and `[u8; N]` as lists of numbers.
struct ByteList(Vec<u8>);

macro_rules! byte_list {
    ($($list:ident)*) => {$(
        impl $list for ByteList {
            type Ok = Taken;
            type Error = Mismatch;

            fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Mismatch> {
                let byte = value_of(item)?.as_integer().and_then(|number| number.try_into().ok());
                self.0.push(byte.ok_or_else(nested)?);
                Ok(())
            }

            fn end(self) -> Result<Taken, Mismatch> {
                Ok(Taken::Value(self.0.into()))
            }
        }
    )*};
}

byte_list!(SerializeSeq SerializeTuple);
