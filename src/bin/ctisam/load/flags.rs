//! The flags that describe one table's load. A job file has the same as entries.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ctisam::load::{DecimalMark, Format, Mode, OnDuplicate, Options};
use ctisam::local_time::Zone;
use ctisam::{ColumnType, Decimal};

use crate::Result;
use crate::args::delimiter;

#[derive(Clone, Args)]
pub struct TableFlags {
    #[command(flatten)]
    extent: ExtentFlags,
    #[command(flatten)]
    columns: ColumnFlags,
    #[command(flatten)]
    guards: GuardFlags,
    #[command(flatten)]
    input: InputFlags,
}

#[derive(Clone, Args)]
#[command(next_help_heading = "What the extract holds")]
struct ExtentFlags {
    /// The whole table, new and changed rows, or only new rows [default: as the table's first load;
    /// for that, full]
    #[arg(long, value_parser = one_of([
        ("full", Mode::Full), ("upsert", Mode::Upsert), ("append", Mode::Append),
    ]))]
    mode: Option<Mode>,

    /// All the records that meet this condition, and no others
    #[arg(long, value_name = "EXPR")]
    scope: Option<String>,

    /// This many rows, or the load is refused
    #[arg(long, value_name = "N")]
    expect_rows: Option<u64>,

    /// This sum in a column, or the load is refused
    #[arg(long, value_name = "COL=VALUE", value_parser = sum)]
    expect_sum: Vec<(String, Decimal)>,
}

#[derive(Clone, Args)]
#[command(next_help_heading = "Columns")]
struct ColumnFlags {
    /// The columns that identify a row; needed on the first load
    #[arg(long, value_name = "A,B")]
    key: Vec<String>,

    /// Declare or correct a type: text, integer, decimal, float, bool, date, timestamp or bytes
    #[arg(long = "type", alias = "types", value_name = "COL=TYPE", value_parser = types)]
    types: Vec<List<(String, ColumnType)>>,

    /// Make new columns text, and widen none
    #[arg(long)]
    no_infer: bool,

    /// Infer types again, after --no-infer
    #[arg(long, overrides_with = "no_infer")]
    infer: bool,

    /// Add an alternate key on these columns
    #[arg(long, value_name = "COL[,COL]")]
    index: Vec<String>,

    /// Count a difference in this column alone as no change; '' forgets the remembered ones
    #[arg(long, value_name = "COL")]
    ignore: Option<Vec<String>>,

    /// Never store this column; '' forgets the remembered ones
    #[arg(long, value_name = "COL")]
    exclude: Option<Vec<String>>,

    /// Rename a column of the table, changing no record
    #[arg(long, value_name = "OLD=NEW", value_parser = rename)]
    rename: Vec<(String, String)>,

    /// Accept that columns are missing, and that new ones are not those renamed
    #[arg(long)]
    evolve: bool,

    /// If --key differs or a --type narrows, archive the table under a dated name and start anew
    #[arg(long)]
    rekey: bool,
}

#[derive(Clone, Args)]
#[command(next_help_heading = "Guards")]
struct GuardFlags {
    /// Which of several rows with one key to load [default: error]
    #[arg(long, value_name = "WHICH", value_parser = one_of([
        ("error", OnDuplicate::Error), ("first", OnDuplicate::First), ("last", OnDuplicate::Last),
    ]))]
    on_duplicate: Option<OnDuplicate>,

    /// Refuse to delete more of the table than this [default: 50, once it has 10 rows]
    #[arg(long, value_name = "PCT", value_parser = percent)]
    max_deleted: Option<f64>,

    /// Refuse to update more of the table than this
    #[arg(long, value_name = "PCT", value_parser = percent)]
    max_changed: Option<f64>,

    /// Accept an extract without rows, and any number of deletes
    #[arg(long)]
    allow_empty: bool,

    /// For this run, lift the three guards above and those against respelled keys and values
    #[arg(long)]
    force: bool,

    /// Refuse an extract that draws a warning
    #[arg(long)]
    strict: bool,
}

#[derive(Clone, Args)]
#[command(next_help_heading = "Input")]
struct InputFlags {
    /// The extract's format [default: by its extension; fixed for byte records; else csv]
    #[arg(long, value_name = "FORMAT", value_parser = one_of([
        ("csv", Format::Csv), ("tsv", Format::Csv), ("jsonl", Format::Jsonl), ("json", Format::Jsonl),
        ("xlsx", Format::Xlsx), ("parquet", Format::Parquet),
        ("fixed", Format::Fixed), ("binary", Format::Binary),
    ]))]
    input_format: Option<Format>,

    /// The workbook's sheet [default: the only one with the key in a header]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,

    /// The columns of an extract that has no header
    #[arg(long, value_name = "A,B,C")]
    columns: Option<Vec<String>>,

    /// Leave out the last N rows [default: only a row of totals that adds up]
    #[arg(long, value_name = "N")]
    skip_footer: Option<usize>,

    /// The separator: one character, or tab [default: whichever of , ; tab | the header uses]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,

    /// Read " as an ordinary character
    #[arg(long)]
    no_quotes: bool,

    /// The character that stands before a quote within a cell, like '\'
    #[arg(long, value_name = "CHAR", value_parser = delimiter, overrides_with = "no_quotes")]
    escape: Option<u8>,

    /// Read quotes in the standard way again, after --no-quotes or --escape
    #[arg(long, overrides_with_all = ["no_quotes", "escape"])]
    quotes: bool,

    /// The text encoding, like windows-1252 or shift_jis [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// Drop the spaces around each value
    #[arg(long)]
    trim: bool,

    /// Keep them again, after --trim
    #[arg(long, overrides_with = "trim")]
    no_trim: bool,

    /// Read this text as NULL, as an empty cell is; '' forgets the remembered ones
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,

    /// How dates are spelled, like %d/%m/%Y or MM/DD/YYYY
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,

    /// Numbers are spelled like 1.234,5
    #[arg(long)]
    decimal_comma: bool,

    /// Numbers are spelled like 1,234.5, so 1,234 is not ambiguous
    #[arg(long, overrides_with = "decimal_comma")]
    decimal_point: bool,

    /// The zone of the extract's times that have no offset [default: the first load's --tz, or UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    values_tz: Option<Zone>,
}

impl TableFlags {
    /// A command that has only these flags.
    pub fn grammar() -> clap::Command {
        let command = clap::Command::new("load").no_binary_name(true).disable_help_flag(true);
        Self::augment_args(command.args_override_self(true))
    }

    /// Takes over the guards that are given for all tables.
    pub fn inherit(&mut self, all: &Self) {
        let (own, all) = (&mut self.guards, &all.guards);
        own.on_duplicate = all.on_duplicate.or(own.on_duplicate);
        own.max_deleted = all.max_deleted.or(own.max_deleted);
        own.max_changed = all.max_changed.or(own.max_changed);
        own.allow_empty |= all.allow_empty;
        own.force |= all.force;
        own.strict |= all.strict;
    }

    pub fn mode_is_given(&self) -> bool {
        self.extent.mode.is_some()
    }

    pub fn options(&self) -> Result<Options> {
        let Self { extent, columns, guards, input } = self.clone();
        let all_names = |lists: Vec<String>| lists.iter().flat_map(|list| names(list)).collect();
        let switch = |on: bool, off: bool| (on || off).then_some(on);
        let mut options = Options::default();
        options.mode = extent.mode.unwrap_or_default();
        options.scope = extent.scope.map(|text| text.parse()).transpose()?;
        options.expect_rows = extent.expect_rows;
        options.expect_sums = extent.expect_sum;

        options.key = all_names(columns.key);
        options.types = columns.types.concat();
        options.infer = switch(columns.infer, columns.no_infer);
        options.indexes = columns.index.iter().map(|list| names(list)).collect();
        options.ignore = columns.ignore.map(all_names);
        options.exclude = columns.exclude.map(all_names);
        options.renames = columns.rename;
        options.evolve = columns.evolve;
        options.rekey = columns.rekey;

        options.on_duplicate = guards.on_duplicate.unwrap_or_default();
        options.max_deleted = guards.max_deleted;
        options.max_changed = guards.max_changed;
        options.allow_empty = guards.allow_empty;
        options.force = guards.force;
        options.strict = guards.strict;

        options.format = input.input_format;
        options.sheet = input.sheet;
        // An empty list after others takes them back, as its hint promises.
        let forgets = |lists: &Vec<String>| lists.last().is_some_and(String::is_empty);
        options.columns =
            input.columns.map(|lists| if forgets(&lists) { Vec::new() } else { all_names(lists) });
        options.skip_footer = input.skip_footer;
        options.delimiter = input.delimiter;
        options.no_quotes = input.no_quotes;
        options.escape = input.escape;
        options.quotes = input.quotes;
        options.encoding = input.encoding;
        options.trim = switch(input.trim, input.no_trim);
        options.nulls = input.null;
        options.date_format = input.date_format;
        options.decimal_mark = (input.decimal_comma.then_some(DecimalMark::Comma))
            .or(input.decimal_point.then_some(DecimalMark::Point));
        options.values_zone = input.values_tz;
        Ok(options)
    }
}

/// A message of the library, with each option in it as its flag: `max_deleted` as --max-deleted.
pub fn name_flags(message: &str) -> String {
    let grammar = TableFlags::grammar();
    let flags = grammar.get_arguments().filter_map(clap::Arg::get_long).chain(["tz"]);
    flags.fold(message.into(), |message, flag| {
        message.replace(&format!("`{}`", flag.replace('-', "_")), &format!("--{flag}"))
    })
}

/// Under this name clap takes a list for one value.
type List<T> = Vec<T>;

type Parsed<T> = std::result::Result<T, String>;

fn one_of<T, const N: usize>(choices: [(&'static str, T); N]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(choices.map(|(name, _)| name)).try_map(move |given| {
        let chosen = choices.iter().find(|(name, _)| *name == given);
        chosen.map(|&(_, value)| value).ok_or("not one of the choices")
    })
}

/// Names separated by commas, as in a CSV header: one that holds a comma stands in quotes.
fn names(list: &str) -> Vec<String> {
    let reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(list.as_bytes());
    let rows: Vec<csv::StringRecord> = reader.into_records().flatten().collect();
    rows.iter().flatten().filter(|name| !name.is_empty()).map(Into::into).collect()
}

fn types(list: &str) -> Parsed<List<(String, ColumnType)>> {
    let pair = |item: &String| {
        let (name, kind) = item.rsplit_once('=').ok_or("write it like balance=decimal")?;
        Ok((name.into(), kind.trim().parse().map_err(|error: ctisam::Error| error.to_string())?))
    };
    names(list).iter().map(pair).collect()
}

fn sum(text: &str) -> Parsed<(String, Decimal)> {
    let (name, sum) = text.rsplit_once('=').ok_or("write it like balance=1190.00")?;
    Ok((name.into(), sum.trim().parse().map_err(|error: ctisam::Error| error.to_string())?))
}

fn rename(text: &str) -> Parsed<(String, String)> {
    let (old, new) = text.split_once('=').ok_or("write it like Security=Company")?;
    Ok((old.into(), new.into()))
}

fn percent(text: &str) -> Parsed<f64> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("give 0 to 100 percent".into())
}
