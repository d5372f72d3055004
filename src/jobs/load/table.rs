//! The load of one table of columns: read the header, fit the table to it, stage the rows.
//!
//! Most nights that takes one pass over the extract. A new column needs a survey of its values
//! first. An inferred type is trusted until a value does not fit it; then the extract is surveyed,
//! the column widened, and the staging begun again.

use super::fields::{self, ExtractField, Typing};
use super::job::TableLoad;
use super::names::{self, Names};
use super::plan::ColumnOptions;
use super::report::{Retyped, Warning};
use super::resaved::{Resaved, Widened};
use super::rows::ExtractRows;
use super::spelling::{Marks, Spelling};
use super::stage::{self, Staged, Stop};
use super::target::FittedTable;
use super::wording::{give_type, refusal};
use super::{DecimalMark, Extract, columns, guard, input, totals};
use crate::remedy::Remedy;
use crate::{Column, ColumnType, Error, Result};

impl TableLoad<'_> {
    pub(super) fn load_columns(&mut self, extract: &mut Extract) -> Result<()> {
        let options = self.options;
        let plan = ColumnOptions::new(self.stored, &mut self.memory, options)?;
        let dialect = self.memory.dialect(options, &plan.key);
        let mut spelling = self.memory.spelling(options)?;
        let input = input::open(extract, options.format, &dialect)?;
        let mut rows = ExtractRows::new(input, &plan.key, options.skip_footer);
        let is_new = self.stored.is_none() || plan.replaces;
        let mut header = rows.header().clone();
        if header.names.is_empty() {
            guard::check_rows(0, options)?;
            header.names = if is_new { plan.named_columns(&self.memory) } else { Names::default() };
        } else {
            plan.renames.check(&header.names)?;
            self.check_excluded(&header, &plan)?;
        }

        let mut fields = plan.fields(&header, &self.memory);
        let known: Names = plan.known.iter().filter(|_| !is_new).map(|it| &it.name).collect();
        if fields.iter().any(|field| field.typing == Typing::Open && !known.contains(&field.name)) {
            survey(&mut rows, &mut fields, &spelling)?;
        }
        if is_new {
            self.create(&plan, &fields)?;
        } else {
            self.evolve(&plan, &header, &fields, &known)?;
        }
        // Stored text that is converted is open to the same doubt as the extract's own numbers.
        let marks = if spelling.doubts_points(&header) { Marks::Both } else { spelling.marks };
        self.apply_given(&plan, &Spelling { marks, ..spelling.clone() })?;

        let staged = self.stage(&mut rows, &mut fields, &known, &mut spelling);
        let (target, staged) =
            staged.map_err(|error| if is_new { error } else { plan.spare_key(error) })?;
        let Staged { sorted, rows: count, warnings, date_formats, .. } = staged;
        (self.report.rows, self.report.totals_row) = (count, rows.totals_row);
        self.report.warn(warnings);
        self.memory.settings.shown_date_formats.extend(date_formats.into_iter().map(Into::into));
        guard::check_rows(count, options)?;
        if !rows.header().names.is_empty() {
            totals::check_expected(&mut rows, &options.expect_sums, &spelling)?;
        }
        drop(rows);

        let widened = self.note_types(&plan, fields, &target);
        let guarded = self.stored.filter(|_| !options.force);
        let resaved = guarded
            .map(|stored| Resaved::new(&target, &spelling, widened, stored, self.report.mode));
        self.merge(sorted, &target, resaved.transpose()?, extract)
    }

    /// Stages the rows, as often as it takes for the table's types to fit them.
    fn stage(
        &mut self,
        rows: &mut ExtractRows,
        fields: &mut [ExtractField],
        known: &Names,
        spelling: &mut Spelling,
    ) -> Result<(FittedTable, Staged)> {
        loop {
            self.retype(fields, known, spelling)?;
            let target = self.target(rows.header().unit)?;
            match stage::run(rows, fields, &target, spelling, self.report.mode) {
                Ok(staged) if self.withdraws_decimals(&staged, fields)? => {}
                Ok(staged) => return Ok((target, staged)),
                Err(Stop::Refused(error)) => return Err(error),
                Err(Stop::NeedsSurvey) => survey(rows, fields, spelling)?,
                Err(Stop::NeedsComma) => {
                    self.memory.settings.decimal_marks =
                        vec![DecimalMark::Comma, DecimalMark::Point];
                    *spelling = self.memory.spelling(self.options)?;
                }
            }
        }
    }

    /// Where every point in the extract could group thousands, none may be stored as a fraction. The
    /// columns that were just taken for decimals become text, which can still be converted either
    /// way, and true says that some did. A column that has its type already refuses the load.
    fn withdraws_decimals(&mut self, staged: &Staged, fields: &mut [ExtractField]) -> Result<bool> {
        let Some(doubt) = staged.point_doubt.problem() else { return Ok(false) };
        let remedies =
            [Remedy::set("decimal_comma").when("if they do"), Remedy::set("decimal_point")];
        if !fields.iter().any(ExtractField::is_new_decimal) {
            return Err(refusal(doubt, remedies));
        }
        for field in fields.iter_mut().filter(|field| field.is_new_decimal()) {
            field.kind = ColumnType::Text;
        }
        let warning = format!("{doubt}; such a column is text until it is given a type");
        self.report.warn([remedies.into_iter().fold(Warning::new(warning), Warning::with_remedy)]);
        Ok(true)
    }

    /// Applies the types and indexes that the options give.
    fn apply_given(&mut self, plan: &ColumnOptions, spelling: &Spelling) -> Result<()> {
        let mut table = self.transaction.table(self.table)?;
        for (name, kind) in &plan.types {
            let all = table.as_table().columns();
            let column = all[names::place(all, name, "type")?].clone();
            self.memory.settings.declared.insert(column.id());
            self.memory.settings.untyped.remove(&column.id());
            if column.kind != *kind {
                columns::convert(&mut table, &column.name, *kind, spelling)?;
                self.report.retyped.push(Retyped {
                    column: column.name,
                    from: column.kind,
                    to: *kind,
                });
            }
        }
        plan.indexes.iter().try_for_each(|index| columns::add_index(&mut table, index))
    }

    /// Gives the table the types that a survey has found.
    fn retype(
        &mut self,
        fields: &mut [ExtractField],
        known: &Names,
        spelling: &Spelling,
    ) -> Result<()> {
        let mut table = self.transaction.table(self.table)?;
        let all = table.as_table().columns().to_vec();
        let places: Names = all.iter().map(|column| &column.name).collect();
        for field in fields {
            let column = places.place(&field.name).map(|place| &all[place]);
            let Some(Column { name, .. }) = column.filter(|it| it.kind != field.kind) else {
                continue;
            };
            let was_open = field.typing == Typing::Choosing && known.contains(name);
            if !was_open {
                columns::convert(&mut table, name, field.kind, spelling)?;
            } else if !columns::type_if_empty(&mut table, name, field.kind)? {
                (field.kind, field.typing) = (ColumnType::Text, Typing::Declared);
            }
        }
        Ok(())
    }

    /// Remembers and reports what was inferred, and gives the columns that were widened to text.
    fn note_types(
        &mut self,
        plan: &ColumnOptions,
        fields: Vec<ExtractField>,
        target: &FittedTable,
    ) -> Vec<Widened> {
        let places: Names = target.columns.iter().map(|column| &column.name).collect();
        let mut widened = Vec::new();
        for ExtractField { name, kind, typing, misfit, .. } in fields {
            let Some(place) = places.place(&name) else { continue };
            let column = &target.columns[place];
            self.memory.settings.untyped.remove(&column.id());
            match typing {
                Typing::Open => _ = self.memory.settings.untyped.insert(column.id()),
                Typing::Choosing => {
                    self.memory.lasting.inferred.insert(column.id());
                    self.report.inferred.push((column.name.clone(), kind));
                }
                Typing::Declared | Typing::Inferred => {}
            }
            let Some(misfit) = misfit else { continue };
            let from = plan.known[place].kind;
            self.report.retyped.push(Retyped { column: column.name.clone(), from, to: kind });
            if kind == ColumnType::Text {
                let warning = Warning::new(format!(
                    "{} does not fit the inferred type {from}, which widens the column to text",
                    misfit.place_and_value
                ));
                // Once the load has gone through, it is too late for either.
                let remedies = misfit.as_null.clone().into_iter().chain([give_type(&name, kind)]);
                self.report.warn([remedies
                    .filter(|_| self.options.strict)
                    .fold(warning, Warning::with_remedy)]);
                widened.push(Widened { place, from, cause: misfit });
            }
        }
        widened
    }
}

fn survey(rows: &mut ExtractRows, fields: &mut [ExtractField], spelling: &Spelling) -> Result<()> {
    let unit = rows.header().unit;
    rows.each::<Error>(spelling, |batch| fields::survey(fields, batch, spelling, unit))
}
