using System;

namespace Kenning.Client
{
    /// <summary>How many entities of one archetype stand in one tile.</summary>
    public readonly struct Tile
    {
        internal Tile(ArchetypeDef archetype, uint x, uint y, uint z, uint count) =>
            (Archetype, X, Y, Z, Count) = (archetype, x, y, z, count);

        /// <summary>What is counted.</summary>
        public ArchetypeDef Archetype { get; }

        /// <summary>The tile's place on the first axis, counted from the realm's least corner.</summary>
        public uint X { get; }

        /// <summary>Its place on the second axis.</summary>
        public uint Y { get; }

        /// <summary>Its place on the third axis, and 0 when there are two.</summary>
        public uint Z { get; }

        /// <summary>At least 1.</summary>
        public uint Count { get; }
    }

    /// <summary>Counts of entities by tile, for a map of what is too far away to hold.</summary>
    public sealed class Aggregate
    {
        private readonly Growable<Tile> tiles = new Growable<Tile>();
        private readonly Map<Tile, int> places = new Map<Tile, int>(SeededComparer.Instance);
        private readonly int limit;

        internal Aggregate(int limit) => this.limit = limit;

        /// <summary>The side of a tile, and 0 while there is no aggregate.</summary>
        public double TileSide { get; private set; }

        /// <summary>2 or 3, and 0 while there is no aggregate.</summary>
        public int Axes { get; private set; }

        /// <summary>Whether the last frame brought counts or was a reset.</summary>
        public bool Changed { get; internal set; }

        /// <summary>Every count above 0, in no order. It is valid until the next frame.</summary>
        public ReadOnlySpan<Tile> Tiles => tiles.Span;

        /// <summary>How many entities of an archetype stand in a tile.</summary>
        public uint Count(ArchetypeDef archetype, uint x, uint y, uint z = 0)
        {
            var tile = new Tile(archetype ?? throw new ArgumentNullException(nameof(archetype)), x, y, z, 0);
            return places.Items.TryGetValue(tile, out int place) ? tiles[place].Count : 0;
        }

        internal void Read(ref Reader reader, Catalog catalog)
        {
            if ((reader.U8() & 1) != 0) Clear();
            TileSide = reader.F64();
            Protocol.Require(TileSide > 0, "a tile side is not positive");
            (Axes, Changed) = (reader.Axes(), true);
            while (reader.HasMore)
            {
                (uint x, uint y, uint z) = (reader.Var32(), reader.Var32(), Axes == 3 ? reader.Var32() : 0);
                ArchetypeDef archetype =
                    catalog.Archetypes[reader.Below(catalog.Archetypes.Count, "an archetype is not in the catalog")];
                Replace(new Tile(archetype, x, y, z, reader.Var32()));
            }
        }

        internal void Clear()
        {
            tiles.Clear();
            places.Clear();
            (TileSide, Axes) = (0, 0);
        }

        private void Replace(in Tile tile)
        {
            if (tile.Count == 0)
            {
                if (!places.Items.Remove(tile, out int emptied)) return;
                tiles.SwapRemove(emptied);
                if (emptied < tiles.Count) places.Put(tiles[emptied], emptied);
            }
            else if (places.Items.TryGetValue(tile, out int place))
            {
                tiles[place] = tile;
            }
            else
            {
                Protocol.RequireWithin(tiles.Count + 1L, limit, "tiles (MaxEntities)");
                places.Put(tile, tiles.Count);
                tiles.Add(tile);
            }
        }
    }
}
