//! One thing that a select reads from: a table, a named query, a subquery or one of SQLite's
//! table-valued functions.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use sqlite3_parser::ast::{Expr, FromClause, Operator, QualifiedName, SelectTable};

use super::query::{Role, Stage, Translated};
use super::scope::{Binding, FromNames, Qualifier, Read, Scope};
use super::select::{Arm, alias_name};
use super::term::{Searchable, Term};
use super::{Translator, list, unsupported};
use crate::jobs::sql::tables::{Content, Relation, TableContent};
use crate::jobs::sql::text::{quote_name, unquote};
use crate::jobs::sql::values::Type;
use crate::{Error, Result};

const JSON_COLUMNS: &[(&str, Type)] = &[
    ("key", Type::Json),
    ("value", Type::Json),
    ("type", Type::Text),
    ("atom", Type::Json),
    ("id", Type::Integer),
    ("parent", Type::Integer),
    ("fullkey", Type::Text),
    ("path", Type::Text),
];
const TABLE_INFO_COLUMNS: &[(&str, Type)] = &[
    ("cid", Type::Integer),
    ("name", Type::Text),
    ("type", Type::Text),
    ("notnull", Type::Integer),
    ("dflt_value", Type::Text),
    ("pk", Type::Integer),
    ("hidden", Type::Integer),
];

pub struct FromItem {
    pub number: usize,
    pub sql: String,
    /// Quoted, and unique in the whole query.
    pub alias: String,
    /// The names that SQLite knows its columns by.
    pub columns: Vec<String>,
    pub nature: Nature,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Nature {
    Table,
    Subquery,
    /// Its rows depend on the current row of another source.
    Dependent,
    /// The row that a recursive query is working on.
    Recursion,
}

impl FromItem {
    /// Adds a column that SQLite knows as `inner`, and that is otherwise like `model`.
    fn add(&mut self, inner: &str, model: &Binding) -> Binding {
        let sql = format!("{}.{}", self.alias, quote_name(inner));
        let reads = vec![Read { source: self.number, column: self.columns.len() }];
        self.columns.push(inner.to_owned());
        Binding { term: Term { sql, ..model.term.clone() }, reads, shown: None, ..model.clone() }
    }

    fn add_plain(&mut self, name: &str, kind: Type) -> Binding {
        self.add(name, &Binding::new(name.to_owned(), Term::new(kind, String::new()), Vec::new()))
    }

    fn add_results(&mut self, results: &[Binding]) -> Vec<Binding> {
        results.iter().map(|column| self.add(&column.term.sql, column)).collect()
    }

    fn add_relation(&mut self, relation: &Relation) -> Vec<Binding> {
        let (mut columns, mut own) = (Vec::<Binding>::new(), Vec::<usize>::new());
        for declared in &relation.columns {
            let mut column = self.add_plain(&declared.name, declared.kind);
            column.is_hidden = declared.content.is_hidden();
            column.term.origin = Some(declared.name.as_str().into());
            column.term.search = if relation.is_unique(declared.content) {
                Searchable::Unique
            } else {
                Searchable::Column
            };
            match declared.content {
                Content::Argument(_) | Content::Identity => {}
                Content::AsItStands(at) => columns[own[at]].shown = Some(Box::new(column)),
                content => {
                    own.extend(matches!(content, Content::Stored(_)).then_some(columns.len()));
                    columns.push(column);
                }
            }
        }
        columns
    }
}

impl Translator<'_> {
    /// `lateral` has the sources before this one, which only the arguments of a function can use.
    pub(super) fn source(
        &mut self,
        written: &SelectTable,
        lateral: &Scope,
        outer: &Scope,
    ) -> Result<(FromItem, FromNames)> {
        let (own_name, alias) = match written {
            SelectTable::Table(name, alias, _) | SelectTable::TableCall(name, _, alias) => {
                (unquote(name.name.0), alias)
            }
            SelectTable::Select(_, alias) | SelectTable::Sub(_, alias) => (String::new(), alias),
        };
        let name = alias.as_ref().map_or(own_name, alias_name);
        let (mut source, first_read) = (self.new_source(&name), self.reads.len());
        let mut names = FromNames::default();
        match written {
            SelectTable::Table(table, ..) => {
                names.columns = self.table(&mut source, table, &[], lateral)?
            }
            SelectTable::TableCall(table, arguments, _) => {
                names.columns =
                    self.table(&mut source, table, arguments.unwrap_or_default(), lateral)?;
            }
            SelectTable::Select(select, _) => {
                let rows = self.query(select, outer, Role::Inner)?;
                (source.sql, names.columns) =
                    (format!("({})", rows.sql), source.add_results(&rows.columns));
            }
            SelectTable::Sub(joins, _) => names = self.bracketed(&mut source, joins, outer)?,
        }
        if self.reads[first_read..].iter().any(|read| read.source < source.number) {
            source.nature = Nature::Dependent;
        }
        if !name.is_empty() {
            names.tables.push(Qualifier { name, columns: names.columns.clone() });
        }
        Ok((source, names))
    }

    /// The rows of `x in t`.
    pub(super) fn whole_table(
        &mut self,
        name: &QualifiedName,
        arguments: &[Expr],
        scope: &Scope,
    ) -> Result<Translated> {
        let mut source = self.new_source("");
        let mut columns = self.table(&mut source, name, arguments, scope)?;
        columns.retain(|column| !column.is_hidden);
        Ok(Arm::new(columns, format!(" FROM {} AS {}", source.sql, source.alias)).into())
    }

    fn new_source(&mut self, name: &str) -> FromItem {
        let number = self.sources;
        self.sources += 1;
        let alias = quote_name(&format!("{name}#{number}"));
        FromItem {
            number,
            sql: String::new(),
            alias,
            columns: Vec::new(),
            nature: Nature::Subquery,
        }
    }

    fn table(
        &mut self,
        source: &mut FromItem,
        written: &QualifiedName,
        arguments: &[Expr],
        scope: &Scope,
    ) -> Result<Vec<Binding>> {
        let name = unquote(written.name.0);
        let cte = self.ctes.iter_mut().rfind(|cte| cte.name.eq_ignore_ascii_case(&name));
        if let Some(cte) = cte.filter(|_| written.db_name.is_none()) {
            if cte.columns.is_empty() {
                return Err(unsupported(
                    format!("using {name:?} before WITH defines it"),
                    "move it up",
                ));
            }
            if cte.progress != Stage::Done {
                (cte.progress, source.nature) = (Stage::Recursive, Nature::Recursion);
            }
            source.sql = cte.sql.clone();
            self.reads.extend(&cte.reads);
            return Ok(source.add_results(&cte.columns));
        }

        if let Some(date) = arguments.iter().find(|argument| is_bare_date(argument)) {
            return self
                .blame(date, Err(Error::invalid("put a date in quotes, like '2024-01-31'")));
        }
        let arguments = self.expressions(arguments, scope)?.into_iter();
        source.nature = Nature::Table;
        source.sql = format!("main.{}", quote_name(&name));
        if let Some(subject) = TableContent::named(self.session, &name) {
            // A timestamp stays exact, where its text would stand for a whole second.
            let point =
                |it: Term| if it.kind == Type::Timestamp { it } else { it.converted(Type::Text) };
            source.sql += &format!("({})", list(arguments.map(point)));
            return Ok(source.add_relation(&Relation::new(&subject)?));
        }
        let columns = match &*name.to_ascii_lowercase() {
            "json_each" | "json_tree" | "jsonb_each" | "jsonb_tree" => JSON_COLUMNS,
            "pragma_table_info" => &TABLE_INFO_COLUMNS[..TABLE_INFO_COLUMNS.len() - 1],
            "pragma_table_xinfo" => TABLE_INFO_COLUMNS,
            _ => return Err(Error::NoSuchTable { table: name }),
        };
        source.sql += &format!("({})", list(arguments.map(Term::printed)));
        Ok(columns.iter().map(|&(name, kind)| source.add_plain(name, kind)).collect())
    }

    /// Joins in brackets become a subquery, through which their tables can still be named.
    fn bracketed(
        &mut self,
        source: &mut FromItem,
        joins: &FromClause,
        outer: &Scope,
    ) -> Result<FromNames> {
        let (mut sources, mut names) = self.from(Some(joins), outer)?;
        self.join_conditions(&mut sources, None, &names.scope(outer))?;
        let (mut results, mut places) = (Vec::new(), HashMap::new());
        for column in names.all_columns() {
            if let Entry::Vacant(place) = places.entry(column.term.sql.clone()) {
                place.insert(results.len());
                results.push(Binding { term: self.read(column)?, ..column.clone() });
            }
        }
        let rows = Translated::from(Arm::new(results, self.finish_from(sources)?));
        source.sql = format!("({})", rows.sql);
        let results = source.add_results(&rows.columns);
        for column in names.all_columns() {
            *column = Binding {
                is_hidden: column.is_hidden,
                ..results[places[&column.term.sql]].clone()
            };
        }
        Ok(names)
    }
}

/// As a point, `2024-01-31` would be snapshot 1992.
fn is_bare_date(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::Binary(
            Expr::Binary(Expr::Literal(_), Operator::Subtract, Expr::Literal(_)),
            Operator::Subtract,
            Expr::Literal(_),
        )
    )
}
