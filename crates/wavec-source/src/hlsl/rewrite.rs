//! Reads what glslang would pass over in preprocessed HLSL: register classes, attributes and
//! system values.

use std::collections::HashSet;

use super::constants::Names;
use super::{intrinsics, modern, offsets, products, widening};
use crate::registers::{Class, Place};
use crate::tokens::{Tokens, literal};
use crate::{SourceOptions, wave_size};

/// The system values that glslang knows, without `SV_` and their index. It takes any other for a
/// user's own varying.
const SYSTEM_VALUES: &str = "CLIPDISTANCE COVERAGE CULLDISTANCE DEPTH DEPTHGREATEREQUAL \
    DEPTHLESSEQUAL DISPATCHTHREADID DOMAINLOCATION GROUPID GROUPINDEX GROUPTHREADID GSINSTANCEID \
    INSIDETESSFACTOR INSTANCEID ISFRONTFACE OUTPUTCONTROLPOINTID POSITION PRIMITIVEID \
    RENDERTARGETARRAYINDEX SAMPLEINDEX STENCILREF TARGET TESSFACTOR VERTEXID VIEWID VIEWPORTARRAYINDEX";
/// The `vk::` attributes that glslang follows as they stand, or that change nothing here.
const ATTRIBUTES: &str =
    "builtin combinedImageSampler constant_id input_attachment_index location push_constant";

/// Lets casts reach the 16-bit types. It adds no implicit conversion, whose type glslang would get wrong.
const CONVERSIONS: &str = "#extension GL_EXT_shader_explicit_arithmetic_types : enable\n";

/// A file as glslang names it, a line, and what is wrong there.
type Refusal = (String, u32, String);

#[derive(Default)]
pub struct Findings {
    /// In the rewritten text each register or binding has its index here, plus one, as its number.
    pub places: Vec<Place>,
    pub wave_size: Option<u32>,
    pub offsets: Vec<offsets::Offset>,
    /// All that the author has written.
    pub words: HashSet<String>,
    /// Whether to make the rewrites that a few valid texts do not bear.
    pub is_thorough: bool,
}

impl Findings {
    pub fn rewrite(&mut self, code: &str, options: &SourceOptions) -> Result<String, Refusal> {
        let (entry_point, combines_samplers) = (options.entry(), options.combines_samplers);
        let mut tokens = Tokens::new(code);
        modern::rename_types(&mut tokens, options.has_16_bit_types)
            .map_err(|at| (String::new(), 0, format!("`{}` needs 16-bit types", tokens.get(at))))?;
        let functions = tokens.functions();
        modern::write_operators(&mut tokens, &functions);
        widening::to_vectors(&mut tokens, &functions);
        let code = tokens.into_text();
        let mut tokens = Tokens::new(&code);
        let functions = tokens.functions();
        // glslang would make up an empty function.
        let entry = functions.iter().find(|function| tokens.get(function.name) == entry_point);
        let is_open =
            |&at: &usize| matches!(tokens.get(at), "(" | "{") && tokens.partner(at).is_none();
        let missing = || match tokens.indices().find(is_open) {
            Some(at) => {
                let (file, line) = tokens.place(at);
                (file.to_owned(), line, format!("this `{}` is never closed", tokens.get(at)))
            }
            None => (String::new(), 0, format!("there is no function `{entry_point}`")),
        };
        let heading = &entry.ok_or_else(missing)?.heading;
        for at in tokens.indices() {
            let (before, word) = (tokens.before(at), tokens.get(at));
            let is_attribute = |name| heading.contains(&at) && word.eq_ignore_ascii_case(name);
            let outcome = match (before, word) {
                (":", "register") => self.register(&mut tokens, at + 1, combines_samplers),
                ("[" | ",", "vk") if tokens.get(at + 1) == ":" => self.attribute(&mut tokens, at),
                ("[", _) if is_attribute("WaveSize") => {
                    wave_size::from_arguments(&tokens, at + 1).map(|lanes| self.wave_size = lanes)
                }
                ("[", _) if is_attribute("WaveOpsIncludeHelperLanes") => Err(unread(word)),
                (_, "*") if products::joins_constructors(&tokens, at) => {
                    Err(products::CAUSE.into())
                }
                (":", _) if is_unknown_system_value(word) => Err(unread(word)),
                _ => Ok(()),
            };
            outcome.map_err(|cause| {
                let (file, line) = tokens.place(at);
                (file.to_owned(), line, cause)
            })?;
        }
        let words = HashSet::<&str>::from_iter(tokens.indices().map(|at| tokens.get(at)));
        self.words = words.into_iter().map(String::from).collect();
        let names = Names::of(&tokens);
        names.convert_fillers(&mut tokens);
        if self.is_thorough {
            names.prevent_folding(&mut tokens, &functions);
        }
        let prelude = intrinsics::rewrite(&mut tokens, &functions, self.is_thorough);
        if self.is_thorough {
            widening::to_matrices(&mut tokens, &names, &functions);
        }
        let conversions = if options.has_16_bit_types { CONVERSIONS } else { "" };
        Ok(format!("{conversions}{prelude}{}", tokens.into_text()))
    }

    fn number_of(&mut self, place: Place) -> usize {
        self.places.push(place);
        self.places.len()
    }

    fn register(
        &mut self,
        tokens: &mut Tokens<'_>,
        open: usize,
        combines_samplers: bool,
    ) -> Result<(), String> {
        for argument in tokens.arguments(open) {
            let word = tokens.get(argument.start);
            let Some((letter, digits)) = word.split_at_checked(1) else { continue };
            let class = match letter {
                _ if !digits.bytes().all(|byte| byte.is_ascii_digit()) => continue,
                "b" | "B" => Class::Constants,
                "t" | "T" => Class::Texture,
                "u" | "U" => Class::Writable,
                "s" | "S" if combines_samplers => Class::Texture,
                "s" | "S" => Class::Sampler,
                _ => continue,
            };
            // `t2[1]` is `t3`.
            let element =
                if argument.len() > 1 { literal(tokens.get(argument.start + 2))? } else { 0 };
            let number = if digits.is_empty() { 0 } else { literal(digits)? };
            let number = self.number_of(Place::Register(class, number + element));
            tokens.remove(argument.clone());
            tokens.replace(argument.start, format!("{letter}{number}"));
        }
        Ok(())
    }

    /// `at` is the `vk` of `vk::name`.
    fn attribute(&mut self, tokens: &mut Tokens<'_>, at: usize) -> Result<(), String> {
        match tokens.get(at + 3) {
            "binding" | "global_cbuffer_binding" => {
                let number = self.number_of(Place::Binding(literal(tokens.get(at + 5))?));
                tokens.replace(at + 5, number.to_string());
            }
            "offset" => {
                self.offsets.push(offsets::rewrite(tokens, at).ok_or(unread("vk::offset"))?)
            }
            // glslang would put a structure among the loose uniforms.
            "push_constant" if tokens.get(at + 8) == ";" && tokens.get(at + 5) == "]" => {
                tokens.replace(at + 5, "] cbuffer hlsl_push_constants {");
                tokens.replace(at + 8, "; };");
            }
            "image_format" => {
                let format = tokens.get(at + 6).replace("r11g11b10f", "r11fg11fb10f");
                if matches!(&*format, "r64ui" | "r64i") {
                    return Err(unread(&format));
                }
                tokens.remove(at..tokens.partner(at + 4).unwrap_or(at + 3) + 1);
                tokens.replace(at, format!("spv::format_{format}"));
            }
            name if ATTRIBUTES.split(' ').any(|known| known == name) => {}
            name => return Err(unread(&format!("vk::{name}"))),
        }
        Ok(())
    }
}

pub fn unread(what: &str) -> String {
    format!("glslang would misread `{what}`")
}

fn is_unknown_system_value(word: &str) -> bool {
    let upper = word.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_uppercase();
    upper
        .strip_prefix("SV_")
        .is_some_and(|name| SYSTEM_VALUES.split(' ').all(|known| known != name))
}
