//! RGA's `dx12` mode. The HLSL goes through SPIR-V, as everywhere in wavec.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use wavec::Stage;
use wavec::source::{FrontEnd, Program};

use crate::discover::{Kind, ShaderFile};
use crate::input::read_text;
use crate::load::ShaderArgs;
use crate::output::{note, one_line};
use crate::usage;

/// Defines the options, which are the same for each stage.
macro_rules! inputs {
    ($($stage:ident: $name:literal $file:ident $entry:ident $model:ident $blob:ident;)*) => {
        #[derive(clap::Args)]
        #[group(skip)]
        #[command(next_help_heading = "DirectX 12; each stage also has --STAGE-entry and --STAGE-model")]
        pub struct Inputs {
            $(
                #[arg(long = $name, value_name = "FILE", help = format!("The {} shader", Stage::$stage))]
                $file: Option<PathBuf>,
                #[arg(long, hide = true)]
                $entry: Option<String>,
                #[arg(long, hide = true)]
                $model: Option<String>,
                #[arg(long, hide = true)]
                $blob: Option<PathBuf>,
            )*
            /// The file of each stage that has only an entry point
            #[arg(long, value_name = "FILE")]
            all_hlsl: Option<PathBuf>,
            /// The pipeline's topology and render targets
            #[arg(long, value_name = "FILE")]
            pub gpso: Option<PathBuf>,
            /// Microsoft's compiler, or its folder
            #[arg(long, value_name = "PATH")]
            dxc: Option<PathBuf>,
            /// More options for dxc
            #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
            dxc_opt: Vec<String>,
            /// A file of such options
            #[arg(long, value_name = "FILE")]
            dxc_opt_file: Option<PathBuf>,
            /// Taken and ignored
            #[arg(long, aliases = ["rs-bin", "rs-hlsl", "rs-macro", "rs-macro-version", "amdxc", "autogen-dir"], hide = true)]
            all_model: Vec<String>,
            /// Taken and ignored
            #[arg(long, aliases = ["debug-layer", "no-debug-output"], hide = true, action = clap::ArgAction::Count)]
            offline: u8,
        }

        impl Inputs {
            fn stages(&self) -> Vec<(Stage, &Option<PathBuf>, &Option<String>)> {
                vec![$((Stage::$stage, &self.$file, &self.$entry)),*]
            }

            fn has_blobs(&self) -> bool {
                $(self.$blob.is_some())||*
            }
        }
    };
}

inputs! {
    Vertex: "vs" vs vs_entry vs_model vs_blob;
    TessellationControl: "hs" hs hs_entry hs_model hs_blob;
    TessellationEvaluation: "ds" ds ds_entry ds_model ds_blob;
    Geometry: "gs" gs gs_entry gs_model gs_blob;
    Task: "as" amplification as_entry as_model as_blob;
    Mesh: "ms" ms ms_entry ms_model ms_blob;
    Fragment: "ps" ps ps_entry ps_model ps_blob;
    Compute: "cs" cs cs_entry cs_model cs_blob;
}

impl Inputs {
    pub fn are_given(&self) -> bool {
        self.all_hlsl.is_some()
            || self.gpso.is_some()
            || self.stages().iter().any(|stage| stage.1.is_some())
    }

    /// The files. Their entry points and options go into `shaders`.
    pub fn files(&self, shaders: &mut ShaderArgs) -> Result<Vec<ShaderFile>> {
        ensure!(
            !self.has_blobs(),
            "DXIL and DXBC are not read: give the HLSL, with `--vs`, `--cs` and so on"
        );
        let mut files = Vec::new();
        for (stage, own, entry) in self.stages() {
            shaders.entries.extend(entry.clone().map(|name| (Some(stage), name)));
            let path = own.as_ref().or(self.all_hlsl.as_ref().filter(|_| entry.is_some()));
            files.extend(path.map(|path| ShaderFile {
                stage: Some(stage),
                kind: Some(Kind::Hlsl),
                ..ShaderFile::new(path)
            }));
        }
        ensure!(!files.is_empty(), usage("no input file: give `--cs FILE`, `--ps FILE` and so on"));
        shaders.hlsl.dxc = self
            .dxc
            .as_ref()
            .map(|path| if path.is_dir() { path.join("dxc") } else { path.clone() });
        self.read_options(shaders)?;
        Ok(files)
    }

    /// Those that change a shader's meaning hold for any front end.
    fn read_options(&self, shaders: &mut ShaderArgs) -> Result<()> {
        let of_file = self
            .dxc_opt_file
            .as_ref()
            .map(|path| read_text(path).with_context(|| path.display().to_string()));
        let of_file = of_file.transpose()?;
        let mut words =
            self.dxc_opt.iter().chain(&of_file).flat_map(|text| text.split_whitespace());
        let mut others = Vec::new();
        while let Some(word) = words.next() {
            let option = word.strip_prefix(['-', '/']).unwrap_or_default();
            let mut value =
                || Some(&option[1..]).filter(|it| !it.is_empty()).or_else(|| words.next());
            match option {
                "enable-16bit-types" => shaders.hlsl.has_16_bit_types = true,
                "Zpr" => shaders.hlsl.is_row_major = true,
                _ if option.starts_with('D') => shaders.defines.extend(value().map(Into::into)),
                _ if option.starts_with('I') => {
                    shaders.include_dirs.extend(value().map(Into::into))
                }
                _ => others.push(word),
            }
        }
        if self.dxc.is_some() || Program::find(FrontEnd::Dxc).is_some() {
            shaders.hlsl.arguments.extend(others.into_iter().map(Into::into));
        } else if !others.is_empty() {
            note(&one_line(&format!(
                "note: there is no dxc for these options: {}",
                others.join(" ")
            )));
        }
        Ok(())
    }
}
