//! What all rows share: the binary, a folder, the sizes and the API.

use std::path::{Path, PathBuf, absolute};
use std::{env, fs};

use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::{Api, Effort};
use crate::inputs::{Format, Recipe, Shape};
use crate::{Options, Result};

const SMOKE_SCALE: f64 = 0.01;

pub(crate) struct Lab {
    /// This program.
    pub(crate) bench: PathBuf,
    pub(crate) toolkiln: PathBuf,
    /// Cargo's.
    pub(crate) target: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) seed: u64,
    pub(crate) is_smoke: bool,
    pub(crate) effort: Effort,
    pub(crate) api: Api,
    pub(crate) executor: Runtime,
    scale: f64,
    _scratch: Option<TempDir>,
}

impl Lab {
    pub(crate) fn open(options: &Options) -> Result<Self> {
        let bench = env::current_exe()?;
        let named = env::var_os("TOOLKILN").filter(|path| !path.is_empty());
        let toolkiln = absolute(named.map_or(bench.with_file_name("toolkiln"), PathBuf::from))?;
        if !toolkiln.is_file() {
            return Err(format!("`{}` is no file; set TOOLKILN", toolkiln.display()).into());
        }
        let target = bench.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned();
        let (folder, scratch) = match &options.keep {
            Some(folder) => {
                let refused = |error| format!("cannot make `{}`: {error}", folder.display());
                fs::create_dir(folder).map_err(refused)?;
                (absolute(folder)?, None)
            }
            None => {
                // On the disk that the build is on: a temporary folder may be in memory, where a sync is free.
                let scratch = TempDir::with_prefix_in("bench-", &target)?;
                (scratch.path().to_owned(), Some(scratch))
            }
        };
        let executor = Runtime::new()?;
        Ok(Self {
            api: executor.block_on(Api::start(folder.clone(), options.seed))?,
            scale: if options.smoke { SMOKE_SCALE } else { options.scale },
            effort: Effort::new(options.smoke),
            seed: options.seed,
            is_smoke: options.smoke,
            _scratch: scratch,
            bench,
            toolkiln,
            target,
            folder,
            executor,
        })
    }

    /// `usual` at this run's scale, and at least 2.
    pub(crate) fn size(&self, usual: usize) -> usize {
        ((usual as f64 * self.scale).round() as usize).max(2)
    }

    pub(crate) fn recipe(&self, format: Format, resources: usize) -> Recipe {
        Recipe { format, shape: Shape::Layered, resources: self.size(resources) }
    }

    /// The description of most rows, which has about as many operations as GitHub's.
    pub(crate) fn usual(&self, format: Format) -> Recipe {
        self.recipe(format, 283)
    }
}
