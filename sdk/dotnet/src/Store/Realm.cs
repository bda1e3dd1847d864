using System;

namespace Kenning.Client
{
    /// <summary>The space that the session is in.</summary>
    public sealed class Realm
    {
        private readonly Lattice[] lattices;
        private readonly double leastOffset;

        internal Realm(int axes, ref Reader reader, Catalog catalog)
        {
            Protocol.Require(axes == 2 || axes == 3, "a realm has neither 2 nor 3 axes");
            Axes = axes;
            Id = reader.Var64();
            int kind = reader.Below(catalog.RealmKinds.Count + 1, "a realm kind is not in the catalog");
            Kind = kind == 0 ? null : catalog.RealmKinds[kind - 1];
            Tag = reader.Var64();
            Bits = reader.U8();
            Protocol.Require(Bits is >= 8 and <= 32, "a realm's positions are not of 8 to 32 bits");
            (Min, Max) = (reader.Point(axes), reader.Point(axes));
            double longest = 0;
            for (int axis = 0; axis < axes; axis++)
            {
                double side = Max[axis] - Min[axis];
                Protocol.Require(side > 0 && double.IsFinite(side), "a realm's bounds are empty or infinite");
                longest = Math.Max(longest, side);
            }

            (Quantum, leastOffset) = (longest / Protocol.Pow2(Bits), -longest / 2);
            Cell = reader.F64();
            Protocol.Require(Cell > 0, "a realm's cell side is not positive");
            lattices = new Lattice[catalog.Archetypes.Count];
            for (int i = 0; i < lattices.Length; i++) lattices[i] = new Lattice(axes, Bits, reader.Var32());
        }

        /// <summary>The server's name for it.</summary>
        public ulong Id { get; }

        /// <summary>The name of its kind, if it has one.</summary>
        public string? Kind { get; }

        /// <summary>The application's own number, such as which map to load.</summary>
        public ulong Tag { get; }

        /// <summary>2 or 3.</summary>
        public int Axes { get; }

        /// <summary>The width of a position on each axis.</summary>
        public int Bits { get; }

        /// <summary>The least corner.</summary>
        public Vec3 Min { get; }

        /// <summary>The greatest corner.</summary>
        public Vec3 Max { get; }

        /// <summary>The side of the server's grid cells.</summary>
        public double Cell { get; }

        /// <summary>The least distance between two positions on an axis.</summary>
        public double Quantum { get; }

        internal Lattice LatticeOf(ArchetypeDef archetype) => lattices[archetype.Index];

        internal Vec3 ToWorld(in Vec3 steps, Lattice lattice) => new Vec3(
            Min.X + steps.X * lattice.Step * Quantum,
            Min.Y + steps.Y * lattice.Step * Quantum,
            Min.Z + steps.Z * lattice.Step * Quantum);

        internal Vec3 ToOffset(in Vec3 steps, Lattice lattice) => new Vec3(
            leastOffset + steps.X * lattice.Step * Quantum,
            leastOffset + steps.Y * lattice.Step * Quantum,
            Axes == 3 ? leastOffset + steps.Z * lattice.Step * Quantum : 0);

        internal Vec3 Confine(in Vec3 point) => new Vec3(
            Math.Clamp(point.X, Min.X, Max.X), Math.Clamp(point.Y, Min.Y, Max.Y), Math.Clamp(point.Z, Min.Z, Max.Z));
    }

    /// <summary>How a profile chooses entities. A newer server may send other values.</summary>
    public enum Observer
    {
        /// <summary>It shows none by their place.</summary>
        Nothing,
        /// <summary>The whole realm.</summary>
        World,
        /// <summary>What is within a radius.</summary>
        Sphere,
        /// <summary>What is in the client's footprint.</summary>
        ClientRegion,
    }

    /// <summary>What the server is showing this session.</summary>
    public readonly struct View
    {
        internal View(ref Reader reader, Catalog catalog)
        {
            int profile = reader.Below(catalog.Profiles.Count + 1, "a profile is not in the catalog");
            Profile = profile == 0 ? null : catalog.Profiles[profile - 1];
            Observer = (Observer)reader.U8();
            Radius = reader.F64();
            LeaveRadius = reader.F64();
            Detail = reader.U8();
            Cadence = reader.U8();
            Protocol.Require(Cadence > 0, "a view has a cadence of 0");
        }

        /// <summary>The profile's name, if the session has one.</summary>
        public string? Profile { get; }

        /// <summary>The profile's observer in this realm.</summary>
        public Observer Observer { get; }

        /// <summary>A Sphere's radius, or a ClientRegion's maximum edge.</summary>
        public double Radius { get; }

        /// <summary>Beyond this, a Sphere holds nothing.</summary>
        public double LeaveRadius { get; }

        /// <summary>0 is full detail. It rises when the session is over its byte budget.</summary>
        public int Detail { get; }

        /// <summary>The ticks from one frame to the next, when there is anything to say.</summary>
        public int Cadence { get; }
    }
}
