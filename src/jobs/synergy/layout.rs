//! A structure as flat, named fields.
//!
//! Each field follows the one before, unless it is an overlay. The members of a group are named
//! `GROUP_MEMBER`, and the elements of an array `NAME_1`, `NAME_2` and so on. Every statement
//! yields at least one field, so the limits on columns and nesting also bound the work.

use std::slice::Iter;

use super::schema::{Declaration, Schema, StatementKind};
use super::{make_distinct, number, quoted, refuse};
use crate::engine::raw;
use crate::{Column, Error, Field, FieldType, Result, limits};

/// Levels of groups and structures, or of templates. A loop of references ends here too.
const NESTING: usize = 32;
/// Structures that are offered when the one asked for is missing.
const SUGGESTIONS: usize = 10;

#[derive(Default)]
pub(super) struct FieldList {
    pub columns: Vec<Column>,
    pub size_bytes: usize,
}

pub(super) fn of_structure(schema: &Schema, name: &str) -> Result<FieldList> {
    let capitals = name.to_ascii_uppercase();
    let Some(structure) = schema.structures.get(&capitals) else {
        let shared =
            |known: &str| known.bytes().zip(capitals.bytes()).take_while(|(a, b)| a == b).count();
        let mut known: Vec<&str> = schema.structures().collect();
        known.sort_by_key(|known| std::cmp::Reverse(shared(known)));
        let more = if known.len() > SUGGESTIONS { ", …" } else { "" };
        known.truncate(SUGGESTIONS);
        let known = known.join(", ");
        return Err(Error::invalid(format!(
            "there is no structure {name:?}; name one of {known}{more}"
        )));
    };
    let members = &mut structure.members.iter();
    let mut layout = Walk { schema, depth: 0 }.members(members, structure.line, false)?;
    make_distinct(layout.columns.iter_mut().map(|column| &mut column.name));
    Ok(layout)
}

#[derive(Clone, Copy)]
struct Walk<'a> {
    schema: &'a Schema,
    depth: usize,
}

impl<'a> Walk<'a> {
    /// Lays out the members of the structure or group that begins on `line`.
    fn members(
        self,
        rest: &mut Iter<'a, Declaration>,
        line: usize,
        in_group: bool,
    ) -> Result<FieldList> {
        if self.depth > NESTING {
            let cause =
                format!("this is nested over {NESTING} deep; check that it does not hold itself");
            return Err(refuse(line, cause));
        }
        let mut layout = FieldList::default();
        let mut starts: Vec<(&str, usize)> = Vec::new();
        let mut last_start = None;
        loop {
            let member = match rest.next() {
                Some(member) if member.kind != StatementKind::Endgroup => member,
                Some(end) if !in_group => {
                    return Err(refuse(end.line, "this Endgroup has no Group"));
                }
                None if in_group => {
                    return Err(refuse(line, "this Group has no Endgroup; add one"));
                }
                _ => break,
            };
            let start = match member.get("OVERLAY") {
                Some(target) => overlay_start(member, target, &starts, last_start)?,
                None => *last_start.insert(layout.size_bytes),
            };
            starts.push((&member.name, start));
            let element = Self { depth: self.depth + 1, ..self }.element(member, rest)?;
            layout.place(member, start, &element, &self.subscripts(member)?)?;
        }
        if layout.columns.is_empty() {
            return Err(refuse(line, "this has no fields; add one, or remove it"));
        }
        Ok(layout)
    }

    /// One element of a member, at offset 0. A plain field has one column, with no name yet.
    fn element(
        self,
        member: &'a Declaration,
        rest: &mut Iter<'a, Declaration>,
    ) -> Result<FieldList> {
        let size = self.number(member, "SIZE")?;
        let reference = member.get("REFERENCE").or(self.inherited(member, "STRUCT")?);
        let mut layout = match reference {
            Some(name) => {
                let structure = self.schema.structures.get(name);
                let structure = structure.ok_or_else(|| undefined(member, "Structure", name))?;
                self.members(&mut structure.members.iter(), structure.line, false)?
            }
            None if member.kind == StatementKind::Group => self.members(rest, member.line, true)?,
            None => {
                let length = size.filter(|&size| size > 0);
                let length = length.ok_or_else(|| fault(member, "needs a Size of at least 1"))?;
                let field = Field { offset: 0, length, kind: self.field_type(member, length)? };
                let mut column = Column::new("", raw::column_type(field));
                column.field = Some(field);
                return Ok(FieldList { columns: vec![column], size_bytes: length });
            }
        };
        let needed = layout.size_bytes;
        layout.size_bytes = size.unwrap_or(needed);
        if layout.size_bytes < needed {
            let cause = format!("has Size {}, but its members need {needed}", layout.size_bytes);
            return Err(fault(member, cause));
        }
        Ok(layout)
    }

    fn field_type(self, field: &'a Declaration, length: usize) -> Result<FieldType> {
        let kind = self.inherited(field, "TYPE")?.ok_or_else(|| fault(field, "needs a Type"))?;
        let places = self.number(field, "PRECISION")?.unwrap_or(0);
        let digits = limits::DECIMAL_DIGITS as usize;
        Ok(match (kind, self.inherited(field, "STORED")?, length) {
            ("BINARY", ..) | ("ALPHA", Some("BINARY"), _) => FieldType::Binary,
            ("ALPHA" | "USER", ..) => FieldType::Alpha,
            ("DATE", None | Some("YYYYMMDD"), 8) => FieldType::Date,
            ("DECIMAL" | "DATE" | "TIME", ..) if length <= digits && places <= length => {
                FieldType::Zoned(places as u8)
            }
            ("DECIMAL" | "DATE" | "TIME", ..) => {
                let cause = format!("needs a Size up to {digits}, and a Precision up to its Size");
                return Err(fault(field, cause));
            }
            ("INTEGER" | "BOOLEAN" | "ENUM", _, 1 | 2 | 4 | 8) => FieldType::Signed,
            ("INTEGER" | "BOOLEAN" | "ENUM", ..) => {
                return Err(fault(field, "needs a Size of 1, 2, 4 or 8"));
            }
            ("AUTOSEQ", _, 8) => FieldType::Signed,
            ("AUTOTIME", _, 8) => FieldType::Timestamp,
            ("AUTOSEQ" | "AUTOTIME", ..) => return Err(fault(field, "needs a Size of 8")),
            ("STRUCT", ..) => return Err(fault(field, "needs Struct and a structure's name")),
            _ => {
                let known = "ALPHA, DECIMAL, INTEGER, DATE, TIME, BOOLEAN, ENUM, BINARY, USER, \
                             STRUCT, AUTOSEQ or AUTOTIME";
                return Err(fault(field, format!("has Type {}; use {known}", quoted(kind))));
            }
        })
    }

    /// What each element adds to the member's name: nothing, unless it is an array.
    fn subscripts(self, member: &'a Declaration) -> Result<Vec<String>> {
        let mut subscripts = vec![String::new()];
        let dimensions = self.inherited(member, "DIMENSION")?.unwrap_or("1");
        for dimension in dimensions.splitn(4, ':') {
            let count = number(member.line, "Dimension", dimension)?;
            if count == 0 {
                return Err(fault(member, "needs a Dimension of at least 1"));
            }
            check_columns(member, subscripts.len().saturating_mul(count))?;
            if count > 1 {
                let extend = |outer: String| (1..=count).map(move |at| format!("{outer}_{at}"));
                subscripts = subscripts.into_iter().flat_map(extend).collect();
            }
        }
        Ok(subscripts)
    }

    fn number(self, member: &'a Declaration, attribute: &str) -> Result<Option<usize>> {
        let text = self.inherited(member, attribute)?;
        text.map(|text| number(member.line, attribute, text)).transpose()
    }

    /// The member's own value of an attribute, or else that of its nearest template.
    fn inherited(self, member: &'a Declaration, attribute: &str) -> Result<Option<&'a str>> {
        let mut statement = member;
        for _ in 0..NESTING {
            match (statement.get(attribute), statement.get("TEMPLATE").or(statement.get("PARENT")))
            {
                (None, Some(name)) => {
                    let template = self.schema.templates.get(name);
                    statement = template.ok_or_else(|| undefined(statement, "Template", name))?;
                }
                (value, _) => return Ok(value),
            }
        }
        Err(fault(
            member,
            format!("has over {NESTING} templates; check that none is its own Parent"),
        ))
    }
}

impl FieldList {
    /// Adds a copy of `element` for each subscript, end to end from `start`.
    fn place(
        &mut self,
        member: &Declaration,
        start: usize,
        element: &FieldList,
        subscripts: &[String],
    ) -> Result<()> {
        let at_line = |error| refuse(member.line, error);
        check_columns(member, self.columns.len() + subscripts.len() * element.columns.len())?;
        let end = start.saturating_add(subscripts.len().saturating_mul(element.size_bytes));
        limits::check("bytes in a record", end, limits::RECORD_BYTES).map_err(at_line)?;
        self.size_bytes = self.size_bytes.max(end);
        for (index, subscript) in subscripts.iter().enumerate() {
            for mut column in element.columns.iter().cloned() {
                let joint = if column.name.is_empty() { "" } else { "_" };
                column.name = format!("{}{subscript}{joint}{}", member.name, column.name);
                limits::check_name("field", &column.name).map_err(at_line)?;
                if let Some(field) = &mut column.field {
                    field.offset += start + index * element.size_bytes;
                }
                self.columns.push(column);
            }
        }
        Ok(())
    }
}

/// A field overlays `NAME` or `NAME:OFFSET`, and a group the last member that is no overlay.
fn overlay_start(
    member: &Declaration,
    target: &str,
    starts: &[(&str, usize)],
    last_start: Option<usize>,
) -> Result<usize> {
    if member.kind == StatementKind::Group {
        return last_start.ok_or_else(|| fault(member, "is an Overlay, but follows no field"));
    }
    let (name, offset) = target.split_once(':').unwrap_or((target, "0"));
    let &(_, start) = starts.iter().rfind(|(known, _)| *known == name).ok_or_else(|| {
        fault(member, format!("overlays {}, which is no earlier field", quoted(name)))
    })?;
    Ok(start + number(member.line, "an Overlay's offset", offset)?)
}

fn check_columns(member: &Declaration, count: usize) -> Result<()> {
    limits::check("fields and array elements", count, limits::COLUMNS)
        .map_err(|error| refuse(member.line, error))
}

fn undefined(statement: &Declaration, kind: &str, name: &str) -> Error {
    fault(statement, format!("uses {kind} {}, which is not defined; export it too", quoted(name)))
}

fn fault(statement: &Declaration, cause: impl std::fmt::Display) -> Error {
    refuse(statement.line, format!("{} {cause}", statement.name))
}
