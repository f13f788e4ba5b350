//! Values in the builder's variables, one for each scalar. Neighbours in a vector of halves share
//! the first of their two variables, so that a phi keeps them packed.

use super::Translator;
use super::error::{Result, past_limit, require};
use super::ids::Run;
use super::pointer::{Pointer, Space};
use super::types::TypeId;
use super::usage::Block;
use smallvec::SmallVec;
use std::ops::Range;
use wavec_ir::{Type, Value, Var, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Packing {
    Whole,
    Low,
    High,
}

type Vars = SmallVec<[Var; 32]>;

impl Translator<'_> {
    pub(super) fn declare_registers(&mut self, ty: TypeId) -> Result<Var> {
        self.admit(ty)?;
        let first = self.b.next_variable();
        let Translator { b, packings, ids, .. } = self;
        packings.resize(first.0 as usize, Packing::Whole);
        let mut previous = Packing::Whole;
        let mut undef = (Type::VOID, Value::NONE);
        ids.types.for_each_slot(ty, &mut |ty, starts_pair| {
            previous = match previous {
                _ if starts_pair => Packing::Low,
                Packing::Low => Packing::High,
                _ => Packing::Whole,
            };
            let ty = if starts_pair { Type::B32 } else { ty };
            if undef.0 != ty {
                undef = (ty, b.undef(ty));
            }
            b.declare_with(undef.1);
            packings.push(previous);
        });
        Ok(first)
    }

    /// A variable that has ended is met only in a module whose control flow is invalid.
    #[inline]
    fn require_alive(&self, first: Var, count: u32) -> Result<()> {
        let alive = self.b.next_variable().0.min(self.packings.len() as u32);
        require(count == 0 || first.0 + count <= alive, "a variable is used outside its construct")
    }

    #[inline]
    pub(super) fn read_register(&mut self, var: Var) -> Result<Value> {
        self.require_alive(var, 1)?;
        Ok(match self.packings[var.0 as usize] {
            Packing::Whole => self.b.get(var),
            Packing::Low => self.b.half(self.b.get(var), 0),
            Packing::High => self.b.half(self.b.get(Var(var.0 - 1)), 1),
        })
    }

    /// Appends to the arena.
    #[inline]
    pub(super) fn read_registers(&mut self, first: Var, count: u32) -> Result<()> {
        for var in first.0..first.0 + count {
            let value = self.read_register(Var(var))?;
            self.ids.slots.push(value);
        }
        Ok(())
    }

    /// A pointer that has outlived its variable may now point at another, of any type.
    #[cold]
    pub(super) fn require_types(&self, loaded: Run) -> Result<()> {
        let (mut values, mut fits) = (self.ids.slots[loaded.start as usize..].iter(), true);
        self.ids.types.for_each_slot(loaded.ty, &mut |ty, _| {
            fits &= values.next().is_some_and(|&value| self.b.ty(value) == ty);
        });
        require(fits, "a variable is used outside its construct")
    }

    pub(super) fn write_registers(&mut self, first: Var, value: Run) -> Result<()> {
        let count = self.ids.types[value.ty].slots;
        self.require_alive(first, count)?;
        self.spend(count)?;
        let mut values = self.ids.values(value).iter().copied().zip(first.0..);
        while let Some((mut value, var)) = values.next() {
            let packing = self.packings[var as usize];
            let var = Var(var - u32::from(packing == Packing::High));
            let old = self.b.get(var);
            let expected = if packing == Packing::Whole { self.b.ty(old) } else { Type::B16 };
            require(self.b.ty(value) == expected, "the types do not match")?;
            if packing == Packing::Low {
                let high = values.next().map_or_else(|| self.b.half(old, 1), |next| next.0);
                value = self.b.pack_halves(value, high);
            } else if packing == Packing::High {
                let low = self.b.half(old, 0);
                value = self.b.pack_halves(low, value);
            }
            self.b.set(var, value);
        }
        Ok(())
    }

    pub(super) fn list_registers(&self, vars: Range<u32>, list: &mut Vars) {
        let holder = |var: u32| Var(var - u32::from(self.packings[var as usize] == Packing::High));
        list.extend(vars.map(holder));
    }

    /// Adds the variables that a loop stores and that were born before it, and removes repeats.
    pub(super) fn list_stored(&mut self, header: &Block, list: &mut Vars) -> Result<()> {
        let mut stores = 0;
        list.extend(self.queries.owner);
        for usage in self.survey.stored(header.stores) {
            stores += 1;
            if usage.birth < header.start
                && let Some(pointer) = self.known_pointer(usage.id)
            {
                self.list_pointee(&pointer, list)?;
            }
        }
        self.spend(stores + list.len() as u32)?;
        list.sort_unstable();
        list.dedup();
        Ok(())
    }

    fn list_pointee(&self, pointer: &Pointer, list: &mut Vars) -> Result<()> {
        let ty = &self.ids.types[pointer.ty];
        match pointer.space {
            Space::Registers => {
                let first = pointer.object + pointer.offset;
                let count = (pointer.choices - 1) * pointer.step + ty.slots;
                self.require_alive(Var(first), count)?;
                if list.len() > limits::INSTRUCTIONS {
                    return Err(past_limit(limits::TOO_LARGE));
                }
                self.list_registers(first..first + count, list);
            }
            Space::Members => {
                for member in &self.pointers.known[pointer.object as usize..][..ty.length as usize]
                {
                    self.list_pointee(member, list)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
