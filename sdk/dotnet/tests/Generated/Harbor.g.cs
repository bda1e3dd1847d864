// The shape of the C# that is generated from a catalog: here, the one in Harness/World.cs.
// Indices are constants, which is sound because Schema.Options refuses any other catalog.
#nullable enable
using System;
using System.Runtime.InteropServices;
using Kenning.Client;

namespace Harbor
{
    public static class Schema
    {
        public const string CatalogHash = "01020304050607ab";

        public static ConnectionOptions Options() => new ConnectionOptions { ExpectedCatalogHash = CatalogHash };

        public static GroupSetDef Sellers(Catalog catalog) => catalog.GroupSets[0];
    }

    public readonly struct ListingTable
    {
        public const int SellerField = 0;

        public ListingTable(Store store) => Table = store.Tables[0];

        public Table Table { get; }

        public ReadOnlySpan<ulong> Seller => Table.Column<ulong>(SellerField);
    }

    public enum ShipStance
    {
        Calm = 0,
        Hostile = 1,
    }

    public readonly struct ShipTable
    {
        public const int NameField = 0;
        public const int HullField = 1;
        public const int StanceField = 3;
        public const int CargoField = 4;
        public const int TargetField = 5;

        public ShipTable(Store store) => Table = store.Tables[1];

        public Table Table { get; }

        public ReadOnlySpan<string> Name => Table.Column<string>(NameField);

        public ReadOnlySpan<ushort> Hull => Table.Column<ushort>(HullField);

        public ReadOnlySpan<ShipStance> Stance => MemoryMarshal.Cast<int, ShipStance>(Table.Column<int>(StanceField));

        public ReadOnlySpan<ReadOnlyMemory<byte>> Cargo => Table.Column<ReadOnlyMemory<byte>>(CargoField);

        public ReadOnlySpan<Reference> Target => Table.Column<Reference>(TargetField);
    }

    public readonly struct OwnedShip
    {
        private OwnedShip(OwnedEntity entity) => Entity = entity;

        public OwnedEntity Entity { get; }

        public float Fuel => Entity.Get<float>(2);

        public static OwnedShip? From(OwnedEntity entity) => entity.Archetype.Index == 1 ? new OwnedShip(entity) : null;
    }

    public readonly struct HitEvent
    {
        private readonly WorldEvent source;

        private HitEvent(WorldEvent source) => this.source = source;

        public ushort Damage => source.Get<ushort>(0);

        public static HitEvent? From(WorldEvent source) => source.Kind.Index == 0 ? new HitEvent(source) : null;
    }

    public sealed class SteerCommand
    {
        private readonly CommandBuilder builder;

        public SteerCommand(Catalog catalog) => builder = new CommandBuilder(catalog.Commands[0]);

        public CommandBuilder With(Vec2 to, string note) => builder.Clear().Vec2(to).String(note);
    }

    public sealed class TrimCommand
    {
        private readonly CommandBuilder builder;

        public TrimCommand(Catalog catalog) => builder = new CommandBuilder(catalog.Commands[1]);

        public CommandBuilder With(double flaps, ReadOnlySpan<float> weights)
        {
            builder.Clear().Float(flaps).List(weights.Length);
            foreach (float item in weights) builder.Float(item);
            return builder;
        }
    }
}
