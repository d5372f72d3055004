//! A checkpoint: the actions of a log as the rows of a Parquet file, each in the group of its kind.

use std::path::Path;
use std::sync::Arc;

use parquet::basic::{Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::record::{Field, Row};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::{SchemaDescriptor, Type};
use serde_json::{Value as Json, json};

use crate::jobs::sync::target::parquet::read_rows;
use crate::{Error, Result};

fn schema() -> Result<Type, ParquetError> {
    let text = |name: &str| format!("optional binary {name} (STRING);");
    let map = |name: &str| {
        let entry = format!("required binary key (STRING); {}", text("value"));
        format!("optional group {name} (MAP) {{ repeated group key_value {{ {entry} }} }}")
    };
    let [app, path, stats, id, name, description, provider, schema, element] = [
        "appId",
        "path",
        "stats",
        "id",
        "name",
        "description",
        "provider",
        "schemaString",
        "element",
    ]
    .map(text);
    let [partition, tags, options, configuration] =
        ["partitionValues", "tags", "options", "configuration"].map(map);
    parse_message_type(&format!(
        "message checkpoint {{
            optional group txn {{ {app} optional int64 version; optional int64 lastUpdated; }}
            optional group add {{
                {path} {partition} optional int64 size; optional int64 modificationTime;
                optional boolean dataChange; {stats} {tags}
            }}
            optional group remove {{
                {path} optional int64 deletionTimestamp; optional boolean dataChange;
            }}
            optional group metaData {{
                {id} {name} {description} optional group format {{ {provider} {options} }} {schema}
                optional group partitionColumns (LIST) {{ repeated group list {{ {element} }} }}
                {configuration} optional int64 createdTime;
            }}
            optional group protocol {{
                optional int32 minReaderVersion; optional int32 minWriterVersion;
            }}
        }}"
    ))
}

/// Visits each row as the JSON that a commit would hold.
pub(super) fn read(path: &Path, mut visit: impl FnMut(Json) -> Result<()>) -> Result<()> {
    let project = |theirs: &Type| shared_part(theirs, &schema().ok()?, 2);
    read_rows(path, project, |row| visit(object(&row)))
}

/// Other writers add groups and fields, of any type. This leaves out those of the first levels.
fn shared_part(theirs: &Type, ours: &Type, levels: usize) -> Option<Type> {
    if levels == 0 || theirs.is_primitive() {
        return Some(theirs.clone());
    }
    let shared = theirs.get_fields().iter().filter_map(|field| {
        let own = ours.get_fields().iter().find(|own| own.name() == field.name())?;
        shared_part(field, own, levels - 1).map(Arc::new)
    });
    let basic_info = theirs.get_basic_info().clone();
    Some(Type::GroupType { basic_info, fields: shared.collect() })
}

fn object(row: &Row) -> Json {
    row.get_column_iter().map(|(name, field)| (name.clone(), to_json(field))).collect()
}

fn to_json(field: &Field) -> Json {
    let entry =
        |(key, value): &(Field, Field)| Some((to_json(key).as_str()?.to_owned(), to_json(value)));
    match field {
        Field::Bool(value) => json!(value),
        Field::Int(value) => json!(value),
        Field::Long(value) => json!(value),
        Field::Str(value) => json!(value),
        Field::Group(row) => object(row),
        Field::ListInternal(list) => list.elements().iter().map(to_json).collect(),
        Field::MapInternal(map) => map.entries().iter().filter_map(entry).collect(),
        _ => Json::Null,
    }
}

pub(super) fn write(rows: &[Json]) -> Result<Vec<u8>> {
    let write = || -> Result<Vec<u8>, ParquetError> {
        let schema = Arc::new(schema()?);
        let mut file = SerializedFileWriter::new(Vec::new(), schema.clone(), Arc::default())?;
        let mut group = file.next_row_group()?;
        for leaf in SchemaDescriptor::new(schema.clone()).columns() {
            let mut cells = LeafColumn::default();
            rows.iter().for_each(|row| cells.gather(&schema, leaf.path().parts(), row, 0, 0));
            let Some(mut column) = group.next_column()? else { break };
            match leaf.physical_type() {
                Physical::BOOLEAN => cells.write::<BoolType>(&mut column, Json::as_bool),
                Physical::INT32 => {
                    cells.write::<Int32Type>(&mut column, |it| it.as_i64()?.try_into().ok())
                }
                Physical::INT64 => cells.write::<Int64Type>(&mut column, Json::as_i64),
                _ => cells.write::<ByteArrayType>(&mut column, |it| it.as_str().map(Into::into)),
            }?;
            column.close()?;
        }
        group.close()?;
        file.into_inner()
    };
    write().map_err(|error| Error::external("cannot write a Delta checkpoint", error))
}

/// One leaf column, as Parquet stores nested data: the values that are there, and for every place
/// that could hold one, how many optional levels are defined and whether it repeats the last.
#[derive(Default)]
struct LeafColumn {
    values: Vec<Json>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

impl LeafColumn {
    /// Follows `path` down from `value`, which is of type `kind`. No path has two repeated levels.
    fn gather(&mut self, kind: &Type, path: &[String], value: &Json, defined: i16, repeated: i16) {
        let Some((name, path)) = path.split_first() else {
            self.values.push(value.clone());
            return self.mark(defined, repeated);
        };
        let Some(field) = kind.get_fields().iter().find(|field| field.name() == name) else {
            return;
        };
        let repetition = field.get_basic_info().repetition();
        let items: Vec<Json> = match (repetition, value) {
            (Repetition::REPEATED, Json::Object(map)) => {
                map.iter().map(|(key, value)| json!({"key": key, "value": value})).collect()
            }
            (Repetition::REPEATED, Json::Array(list)) => {
                list.iter().map(|element| json!({"element": element})).collect()
            }
            _ => value.get(name).filter(|it| !it.is_null()).into_iter().cloned().collect(),
        };
        if items.is_empty() {
            self.mark(defined, repeated);
        }
        let defined = defined + i16::from(repetition != Repetition::REQUIRED);
        for (index, item) in items.iter().enumerate() {
            self.gather(field, path, item, defined, if index == 0 { repeated } else { 1 });
        }
    }

    fn mark(&mut self, defined: i16, repeated: i16) {
        self.definitions.push(defined);
        self.repetitions.push(repeated);
    }

    fn write<T: DataType>(
        &self,
        column: &mut SerializedColumnWriter<'_>,
        convert: impl Fn(&Json) -> Option<T::T>,
    ) -> Result<(), ParquetError> {
        let values: Option<Vec<_>> = self.values.iter().map(convert).collect();
        let values = values.ok_or(ParquetError::General("an action is malformed".into()))?;
        let (definitions, repetitions) = (Some(&*self.definitions), Some(&*self.repetitions));
        column.typed::<T>().write_batch(&values, definitions, repetitions).map(drop)
    }
}
