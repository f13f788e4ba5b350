//! Takes the statements out of a failing program that the failure does not need.

use crate::program::{Body, Program, Statement};

/// The statement with this number; those of a body come before those nested in them.
fn find<'a>(body: &'a mut Body, number: &mut usize) -> Option<&'a mut Statement> {
    if *number < body.0.len() {
        return body.0.get_mut(*number);
    }
    *number -= body.0.len();
    let mut inner = body.0.iter_mut().flat_map(|statement| match statement {
        Statement::If(_, then, otherwise) => vec![then, otherwise],
        Statement::Loop { body, .. } => vec![body],
        Statement::Switch(_, cases) => cases.iter_mut().collect(),
        _ => Vec::new(),
    });
    inner.find_map(|body| find(body, number))
}

/// Returns the statement that was there.
fn replace(program: &mut Program, mut number: usize, with: Statement) -> Option<Statement> {
    let place = program.functions.iter_mut().find_map(|body| find(body, &mut number))?;
    Some(std::mem::replace(place, with))
}

pub fn shrink(program: &mut Program, fails: impl Fn(&Program) -> bool) {
    for number in 0.. {
        let Some(statement) = replace(program, number, Statement::Nothing) else { return };
        if !fails(program) {
            replace(program, number, statement);
        }
    }
}
