//! The `sql` command.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use ctisam::export::RowWriter;
use ctisam::sql::Query;

use crate::args::OutputArgs;
use crate::failure::Failure;
use crate::{Context, Result};

const AFTER_HELP: &str = "\
For each table t there are also t(POINT), t_changes(FROM, TO), t_net_changes(FROM, TO) and
t_history. The last three add the columns op, snapshot, snapshot_time, sequence, state, changed,
before_COLUMN, after_COLUMN and, for numbers, delta_COLUMN. Decimals are exact.

Example:
  ctisam sql bank.ism 'select branch, sum(balance) from accounts group by 1' --as-of -1
  ctisam sql bank.ism 'select sum(delta_balance) from accounts_changes(-2, -1)'";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a read-only SQL query over the tables and their history
    #[command(after_help = AFTER_HELP)]
    Sql(Sql),
}

#[derive(clap::Args)]
pub struct Sql {
    /// The data file
    file: PathBuf,

    /// One SELECT statement in SQLite's dialect, or - to read it from standard input
    // It may begin with a `--` comment.
    #[arg(allow_hyphen_values = true)]
    query: String,

    /// Read every table as it stood at this point
    #[arg(long, value_name = "POINT")]
    as_of: Option<String>,

    /// The value of the query's next ?, read as the type that it stands beside; may be repeated
    #[arg(long = "param", value_name = "VALUE", allow_hyphen_values = true)]
    parameters: Vec<String>,

    #[command(flatten)]
    output: OutputArgs,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let Self::Sql(sql) = self;
        let text = if sql.query == "-" { read_query()? } else { sql.query };
        let view = context.open(&sql.file)?.read()?;
        let mut query = sql.parameters.iter().fold(Query::new(text), Query::bind);
        if let Some(zone) = context.given_zone() {
            query = query.zone(zone);
        }
        if let Some(point) = &sql.as_of {
            query = query.as_of(context.point(&view, point)?);
        }
        let statement = query.prepare(view)?;
        let mut writer =
            RowWriter::new(sql.output.open(&sql.file)?, statement.headings().to_vec())?;
        let report = statement.for_each(|row| writer.write(row))?;
        context.warn_each(writer.finish()?.warnings);
        context.warn_each(report.warnings);
        Ok(ExitCode::SUCCESS)
    }
}

fn read_query() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let problem = "the query on standard input is not in UTF-8; save it in that encoding";
    String::from_utf8(bytes).map_err(|_| Failure::refused(problem))
}
