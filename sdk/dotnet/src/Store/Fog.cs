using System;
using System.Collections.Generic;

namespace Kenning.Client
{
    /// <summary>
    /// Which tiles of the realm are lit for the session, if its profile asks for fog. Tiles count from
    /// <see cref="Realm.Min"/>, with columns along x and rows along y.
    /// </summary>
    public sealed class Fog
    {
        private const int MaxTilesASide = 4096;
        private const int ChunkSide = 8;

        // Only those with a lit tile, by index, so that a large size alone costs nothing.
        private readonly Map<long, ulong> chunks = new Map<long, ulong>(SeededComparer.Instance);

        internal Fog()
        {
        }

        /// <summary>The side of a tile, or 0 if no fog has come since the last reset.</summary>
        public double TileSide { get; private set; }

        /// <summary>How many tiles the realm has, up to 4,096 each way. Both are 0 while there is no fog.</summary>
        public (int Columns, int Rows) Size { get; private set; }

        /// <summary>Whether the last frame brought fog or was a reset.</summary>
        public bool Changed { get; internal set; }

        private int ChunksAcross => ChunksOver(Size.Columns);

        /// <summary>Whether a tile is lit. One beyond the realm is not.</summary>
        public bool IsLit(int column, int row) =>
            (uint)column < Size.Columns && (uint)row < Size.Rows
            && chunks.Items.TryGetValue(row / ChunkSide * ChunksAcross + column / ChunkSide, out ulong bits)
            && (bits >> (row % ChunkSide * ChunkSide + column % ChunkSide) & 1) != 0;

        /// <summary>
        /// Writes a byte for each tile, for a texture. A tile's is at <c>row * Size.Columns + column</c>. Any bytes
        /// after the last are left alone.
        /// </summary>
        /// <exception cref="ArgumentException">There are fewer bytes than tiles.</exception>
        public void Fill(Span<byte> tiles, byte lit = 255, byte dark = 0)
        {
            (int columns, int rows) = Size;
            if (tiles.Length < columns * rows)
            {
                throw new ArgumentException(
                    $"The fog has {columns} by {rows} tiles, which do not fit in {tiles.Length} bytes.", nameof(tiles));
            }

            tiles.Slice(0, columns * rows).Fill(dark);
            foreach (KeyValuePair<long, ulong> chunk in chunks.Items)
            {
                int top = Math.DivRem((int)chunk.Key, ChunksAcross, out int across) * ChunkSide;
                int left = across * ChunkSide;
                ulong bits = chunk.Value;
                for (int row = top; bits != 0 && row < rows; row++, bits >>= ChunkSide)
                {
                    Span<byte> line = tiles.Slice(row * columns + left, Math.Min(ChunkSide, columns - left));
                    for (int bit = 0; bit < line.Length; bit++) line[bit] = (bits >> bit & 1) != 0 ? lit : dark;
                }
            }
        }

        internal void Read(ref Reader reader)
        {
            Changed = true;
            if ((reader.U8() & 1) != 0)
            {
                chunks.Clear();
                TileSide = reader.F64();
                Protocol.Require(TileSide > 0, "a tile side is not positive");
                Size = (ReadTileCount(ref reader), ReadTileCount(ref reader));
            }

            int count = ChunksAcross * ChunksOver(Size.Rows);
            for (int index = 0; reader.HasMore; index++)
            {
                index += reader.Below(count - index, "a chunk of fog is beyond the realm");
                ulong bits = reader.U64();
                if (bits == 0) chunks.Items.Remove(index);
                else chunks.Put(index, bits);
            }
        }

        internal void Clear()
        {
            chunks.Clear();
            (TileSide, Size) = (0, default);
        }

        private static int ChunksOver(int tiles) => (tiles + ChunkSide - 1) / ChunkSide;

        private static int ReadTileCount(ref Reader reader)
        {
            uint tiles = reader.Var32();
            Protocol.Require(tiles is >= 1 and <= MaxTilesASide, "fog is not from 1 to 4,096 tiles a side");
            return (int)tiles;
        }
    }
}
