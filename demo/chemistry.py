"""Facts about molecules that owe nothing to embeddings, to set beside what a search finds."""

from bench.molecules import ATOMS, parse


def atom_names(smiles: str) -> dict[int, str]:
    """Names such as S7 by node number: the element, and its place in the SMILES."""
    atoms, _ = parse(smiles)
    return {node: f"{ATOMS[atom]}{node}" for node, atom in enumerate(atoms, 1)}


def contains(molecule: str, fragment: str) -> bool:
    """Whether a molecule has the fragment's atoms and bonds, whatever the order of each bond."""
    atoms, bonds = parse(molecule)
    wanted_atoms, wanted_bonds = parse(fragment)

    def extends(placed: list[int]) -> bool:
        u = len(placed)
        if u == len(wanted_atoms):
            return True
        neighbours = sum(1 << v for i, v in enumerate(placed) if wanted_bonds[u] >> i & 1)
        return any(
            extends([*placed, v])
            for v, atom in enumerate(atoms)
            if atom == wanted_atoms[u] and v not in placed and bonds[v] & neighbours == neighbours
        )

    return extends([])
