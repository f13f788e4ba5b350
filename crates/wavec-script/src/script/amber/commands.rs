//! The commands that do something: runs, clears, copies and expectations.

use wavec::Topology;

use super::Parser;
use crate::error::{Error, Result};
use crate::script::words::{Words, parse_unsigned};
use crate::script::{
    Action, ClearValue, Command, Comparison, Expectation, Geometry, Metric, Tolerance, names,
};

const MAX_GRID_CELLS: u64 = 1 << 20;

fn comparison(word: &str) -> Option<Comparison> {
    Some(match word {
        "EQ" => Comparison::Equal,
        "NE" => Comparison::NotEqual,
        "LT" => Comparison::Less,
        "LE" => Comparison::LessOrEqual,
        "GT" => Comparison::Greater,
        "GE" => Comparison::GreaterOrEqual,
        _ => return None,
    })
}

fn color_component(words: &mut Words) -> Result<f32> {
    Ok(f32::from(words.byte()?) / 255.0)
}

fn tolerances(words: &mut Words) -> Result<Vec<Tolerance>> {
    if words.accept("TOLERANCE") { Tolerance::list(words) } else { Ok(Vec::new()) }
}

impl Parser<'_> {
    pub(super) fn command(&mut self, may_repeat: bool) -> Result<Command> {
        let line = self.words.line();
        let action = match self.words.word("a command")? {
            "RUN" => self.run(),
            "CLEAR" => self.graphics_pipeline().map(|pipeline| Action::Clear { pipeline }),
            "CLEAR_COLOR" => self.clear_value(|words| {
                let mut next = || color_component(words);
                Ok(ClearValue::Color([next()?, next()?, next()?, next()?]))
            }),
            "CLEAR_DEPTH" => self.clear_value(|words| words.float().map(ClearValue::Depth)),
            "CLEAR_STENCIL" => self.clear_value(|words| words.byte().map(ClearValue::Stencil)),
            "COPY" => self.copy(),
            "EXPECT" => self.expect(),
            "REPEAT" if may_repeat => self.repeat(),
            other if may_repeat => Err(Error::invalid(format!("unknown command `{other}`"))),
            other => Err(Error::invalid(format!("REPEAT cannot hold `{other}`"))),
        };
        Ok(Command { line, action: action.map_err(|error| error.at(line))? })
    }

    fn repeat(&mut self) -> Result<Action> {
        let (count, mut commands) = (self.words.positive()?, Vec::new());
        while self.words.seek_in_block("REPEAT")? {
            commands.push(self.command(false)?);
            self.words.end_statement()?;
        }
        Ok(Action::Repeat { count, commands })
    }

    fn graphics_pipeline(&mut self) -> Result<usize> {
        let index = self.pipeline_name()?;
        let pipeline = &self.script.pipelines[index];
        if !pipeline.is_graphics() {
            return Err(Error::invalid(format!("`{}` is not a graphics pipeline", pipeline.name)));
        }
        Ok(index)
    }

    fn clear_value(&mut self, read: impl Fn(&mut Words) -> Result<ClearValue>) -> Result<Action> {
        let pipeline = self.graphics_pipeline()?;
        Ok(Action::SetClearValue { pipeline, value: read(&mut self.words)? })
    }

    fn copy(&mut self) -> Result<Action> {
        let from = self.buffer_name()?;
        self.words.expect("TO")?;
        let to = self.buffer_name()?;
        let buffers = self.script.buffers.get_disjoint_mut([from, to]);
        let [source, target] =
            buffers.or(Err(Error::invalid("COPY needs two different buffers")))?;
        target.extent = source.extent;
        target.bytes.resize(source.bytes.len(), 0);
        Ok(Action::Copy { from, to })
    }

    fn run(&mut self) -> Result<Action> {
        self.words.accept("TIMED_EXECUTION");
        let pipeline = self.pipeline_name()?;
        if self.script.pipelines[pipeline].rays.is_some() {
            return self.trace(pipeline);
        }
        let words = &mut self.words;
        if self.script.pipelines[pipeline].is_compute {
            let groups = [words.unsigned()?, words.unsigned()?, words.unsigned()?];
            return Ok(Action::Dispatch { pipeline, groups });
        }
        let (topology, geometry) = if words.accept("DRAW_RECT") {
            (Topology::TriangleStrip, Geometry::Rectangle(self.rectangle(pipeline)?))
        } else if words.accept("DRAW_GRID") {
            let rectangle = self.rectangle(pipeline)?;
            self.words.expect("CELLS")?;
            let cells = [self.words.positive()?, self.words.positive()?];
            if u64::from(cells[0]) * u64::from(cells[1]) > MAX_GRID_CELLS {
                return Err(Error::invalid(format!("a grid is limited to {MAX_GRID_CELLS} cells")));
            }
            (Topology::TriangleList, Geometry::Grid(rectangle, cells))
        } else if words.accept("DRAW_ARRAY") {
            words.expect("AS")?;
            (names::topology(words)?, self.arrays(pipeline)?)
        } else if words.accept("DRAW_MESH") {
            let grid = [words.unsigned()?, words.unsigned()?, words.unsigned()?];
            (Topology::TriangleList, Geometry::Meshes(grid))
        } else {
            return Err(words.unexpected("`DRAW_RECT`, `DRAW_GRID`, `DRAW_ARRAY` or `DRAW_MESH`"));
        };
        Ok(Action::Draw { pipeline, topology, geometry })
    }

    fn rectangle(&mut self, pipeline: usize) -> Result<[f32; 4]> {
        self.words.expect("POS")?;
        let [x, y] = self.words.floats()?;
        self.words.expect("SIZE")?;
        let [width, height] = self.words.floats()?;
        Ok(self.script.pipelines[pipeline].to_clip_space([x, y, width, height]))
    }

    fn arrays(&mut self, pipeline: usize) -> Result<Geometry> {
        let (mut indexed, mut first, mut count) = (false, 0, None);
        let (mut first_instance, mut instances) = (0, 1);
        let words = &mut self.words;
        while let Some(option) = words.next() {
            match option {
                "INDEXED" => indexed = true,
                "START_IDX" => first = words.unsigned()?,
                "COUNT" => count = Some(words.positive()?),
                "START_INSTANCE" => first_instance = words.unsigned()?,
                "INSTANCE_COUNT" => instances = words.positive()?,
                _ => return Err(words.error(format!("DRAW_ARRAY has no option `{option}`"))),
            }
        }
        let pipeline = &self.script.pipelines[pipeline];
        let vertices = pipeline.vertex_data.first().map(|data| data.buffer);
        let source = if indexed { pipeline.indices } else { vertices };
        let rest = source.and_then(|b| (self.script.buffers[b].count() as u32).checked_sub(first));
        let count = count.or(rest).ok_or(Error::invalid("there is no data from START_IDX on"))?;
        Ok(Geometry::Arrays { indexed, first, count, first_instance, instances })
    }

    fn expect(&mut self) -> Result<Action> {
        let buffer = self.buffer_name()?;
        let expectation = match self.words.word("`IDX` or a comparison of buffers")? {
            "IDX" => self.expect_at_index(buffer)?,
            "EQ_BUFFER" => {
                Expectation::SameAs { other: self.buffer_name()?, metric: Metric::Identical }
            }
            "RMSE_BUFFER" => self.expect_near(Metric::RootMeanSquare)?,
            "EQ_HISTOGRAM_EMD_BUFFER" => self.expect_near(Metric::HistogramDistance)?,
            other => return Err(Error::invalid(format!("EXPECT has no form `{other}`"))),
        };
        Ok(Action::Expect { buffer, expectation })
    }

    fn expect_near(&mut self, metric: fn(f64) -> Metric) -> Result<Expectation> {
        let other = self.buffer_name()?;
        self.words.expect("TOLERANCE")?;
        Ok(Expectation::SameAs { other, metric: metric(self.words.number()?.to_f64()) })
    }

    fn expect_at_index(&mut self, buffer: usize) -> Result<Expectation> {
        let words = &mut self.words;
        let x = words.unsigned()?;
        if let Some(y) = words.take_if(parse_unsigned) {
            words.expect("SIZE")?;
            let rectangle = [x, y, words.positive()?, words.positive()?];
            let components = words.take("`EQ_RGB` or `EQ_RGBA`", |word| match word {
                "EQ_RGB" => Some(3),
                "EQ_RGBA" => Some(4),
                _ => None,
            })?;
            let color = (0..components).map(|_| color_component(words)).collect::<Result<_>>()?;
            return Ok(Expectation::Pixels { rectangle, color, tolerances: tolerances(words)? });
        }
        Ok(Expectation::Values {
            element: self.script.buffers[buffer].element.clone(),
            offset: x as usize,
            tolerances: tolerances(words)?,
            comparison: words.take("a comparison", comparison)?,
            values: words.numbers()?,
        })
    }
}
