//! The `create` command.

use std::path::PathBuf;
use std::process::ExitCode;

use ctisam::synergy::{Definition, Schema};

use crate::wording::plural;
use crate::{Context, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a table of byte records from a Synergy XDL or OpenVMS FDL definition
    #[command(after_help = "Example:\n  \
        ctisam create shop.ism items --xdl items.xdl --schema repository.scm --track")]
    Create(Create),
}

#[derive(clap::Args)]
pub struct Create {
    /// The data file, which is created if it is missing
    file: PathBuf,

    /// The name of the new table
    table: String,

    /// The XDL or FDL file that gives the record size and the keys
    #[arg(long, alias = "fdl", value_name = "PATH")]
    xdl: PathBuf,

    /// A repository schema that names the fields
    #[arg(long, value_name = "PATH")]
    schema: Option<PathBuf>,

    /// The schema's structure for these records [default: its only one, or else TABLE]
    #[arg(long, value_name = "NAME", requires = "schema")]
    structure: Option<String>,

    /// Track changes, whatever TRACK_CHANGES says
    #[arg(long)]
    track: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let Self::Create(create) = self;
        let definition = create.definition()?;
        context.warn_each(&definition.warnings);
        context.fill(&create.file, |database| {
            let mut transaction = database.write()?;
            definition.create(&mut transaction, &create.table)?;
            Ok(transaction.commit()?)
        })?;

        let table = &definition.table;
        let keys = plural(table.keys.len() as u64, "key");
        let fields = plural(table.columns.len() as u64, "field");
        let tracked = if table.tracked { "tracked" } else { "not tracked" };
        context.note(format_args!("created {}: {keys}, {fields}, {tracked}", create.table));
        if definition.no_rollback {
            context.note("the whole file is marked no rollback, as the definition asks");
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Create {
    fn definition(&self) -> Result<Definition> {
        let mut definition = Definition::read(&self.xdl)?;
        definition.table.tracked |= self.track;
        if let Some(path) = &self.schema {
            let schema = Schema::read(path)?;
            let only = schema.structures().next().filter(|_| schema.structures().len() == 1);
            let structure = self.structure.as_deref().or(only).unwrap_or(&self.table);
            definition.name_fields(&schema, structure)?;
        }
        Ok(definition)
    }
}
