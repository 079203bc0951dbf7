//! The periodic table, with the valences that RDKit allows.

/// An atomic number. Zero is what remains of an ion with no electrons, and has no valences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Element(u8);

const SYMBOLS: [&str; 119] = [
    "", "H", "He", "Li", "Be", "B", "C", "N", "O", "F", "Ne", "Na", "Mg", "Al", "Si", "P", "S",
    "Cl", "Ar", "K", "Ca", "Sc", "Ti", "V", "Cr", "Mn", "Fe", "Co", "Ni", "Cu", "Zn", "Ga", "Ge",
    "As", "Se", "Br", "Kr", "Rb", "Sr", "Y", "Zr", "Nb", "Mo", "Tc", "Ru", "Rh", "Pd", "Ag", "Cd",
    "In", "Sn", "Sb", "Te", "I", "Xe", "Cs", "Ba", "La", "Ce", "Pr", "Nd", "Pm", "Sm", "Eu", "Gd",
    "Tb", "Dy", "Ho", "Er", "Tm", "Yb", "Lu", "Hf", "Ta", "W", "Re", "Os", "Ir", "Pt", "Au", "Hg",
    "Tl", "Pb", "Bi", "Po", "At", "Rn", "Fr", "Ra", "Ac", "Th", "Pa", "U", "Np", "Pu", "Am", "Cm",
    "Bk", "Cf", "Es", "Fm", "Md", "No", "Lr", "Rf", "Db", "Sg", "Bh", "Hs", "Mt", "Ds", "Rg", "Cn",
    "Nh", "Fl", "Mc", "Lv", "Ts", "Og",
];

const OUTER_ELECTRONS: [u8; 119] = [
    0, 1, 2, 1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 2,
    3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 3, 4, 5,
    6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 4, 5, 6, 7, 8, 9, 10, 11, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4,
    3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
];

static VALENCES: [&[i32]; 119] = {
    let mut table: [&[i32]; 119] = [&[]; 119];
    let mut number = 0;
    while number < table.len() {
        table[number] = match number {
            2 | 10 | 18 | 36 | 86 => &[0],
            1 | 3 | 9 | 11 | 17 | 19 | 35 | 37 | 55 | 87 => &[1],
            4 | 8 | 12 | 20 | 38 | 56 | 88 => &[2],
            5 | 7 | 13 | 31 | 49 => &[3],
            6 | 14 | 32 => &[4],
            15 | 33 | 51 | 83 => &[3, 5],
            16 | 34 | 52 | 84 => &[2, 4, 6],
            50 | 82 => &[2, 4],
            53 | 85 => &[1, 3, 5],
            54 => &[0, 2, 4, 6],
            _ => &[],
        };
        number += 1;
    }
    table
};

impl Element {
    pub const HYDROGEN: Self = Self(1);
    pub const BORON: Self = Self(5);
    pub const CARBON: Self = Self(6);
    pub const NITROGEN: Self = Self(7);
    pub const OXYGEN: Self = Self(8);
    pub const FLUORINE: Self = Self(9);
    pub const SILICON: Self = Self(14);
    pub const PHOSPHORUS: Self = Self(15);
    pub const SULFUR: Self = Self(16);
    pub const CHLORINE: Self = Self(17);
    pub const ARGON: Self = Self(18);
    pub const ARSENIC: Self = Self(33);
    pub const SELENIUM: Self = Self(34);
    pub const BROMINE: Self = Self(35);
    pub const TELLURIUM: Self = Self(52);
    pub const IODINE: Self = Self(53);

    /// The element with this symbol, or with this provisional symbol, which old files still have.
    pub fn from_symbol(symbol: &[u8]) -> Option<Self> {
        let number = match symbol {
            [b'U', b'u', last] => 110 + b"nubtqphso".iter().position(|letter| letter == last)?,
            _ => 1 + SYMBOLS[1..].iter().position(|known| known.as_bytes() == symbol)?,
        };
        Some(Self(number as u8))
    }

    pub fn symbol(self) -> &'static str {
        SYMBOLS[usize::from(self.0)]
    }

    pub fn outer_electrons(self) -> i32 {
        OUTER_ELECTRONS[usize::from(self.0)].into()
    }

    /// The element that has as many electrons as this one's ion, and so bonds like it: C for N+.
    pub fn isoelectronic(self, charge: i32) -> Self {
        Self((i32::from(self.0) - charge).clamp(0, 118) as u8)
    }

    /// The usual valences, rising. A transition metal has none.
    pub fn valences(self) -> &'static [i32] {
        VALENCES[usize::from(self.0)]
    }

    pub fn default_valence(self) -> Option<i32> {
        self.valences().first().copied()
    }

    /// The highest valence. Most metals of groups 1 and 2 have a usual one, but no highest.
    pub fn max_valence(self) -> Option<i32> {
        let is_unlimited = matches!(self.0, 3 | 11 | 12 | 19 | 20 | 37 | 38 | 56 | 88);
        self.valences().last().copied().filter(|_| !is_unlimited)
    }

    pub fn is_metal(self) -> bool {
        !matches!(self.0, 0..=2 | 5..=10 | 14..=18 | 33..=36 | 52..=54 | 85 | 86)
    }

    /// Whether a lone pair of this element can make a dative bond to a metal. Those of H, He, F
    /// and Ne cannot.
    pub fn can_be_ligand(self) -> bool {
        !self.is_metal() && !matches!(self.0, 1 | 2 | 9 | 10)
    }

    /// RDKit's order, which is by group and then by period, and not by any measured scale.
    pub fn is_more_electronegative_than(self, other: Self) -> bool {
        (self.outer_electrons(), other) > (other.outer_electrons(), self)
    }
}
