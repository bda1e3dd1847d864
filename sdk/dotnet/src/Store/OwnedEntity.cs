using System;

namespace Kenning.Client
{
    /// <summary>
    /// What only its controller is told about an entity. Frames update it in place for as long as it stays owned.
    /// </summary>
    public sealed class OwnedEntity
    {
        private readonly Columns columns;

        // The form that the position last came in.
        private bool isDouble;

        internal OwnedEntity(long serial, ArchetypeDef archetype)
        {
            Reference = new Reference(serial);
            Archetype = archetype;
            columns = new Columns(archetype, Audience.Owner);
            columns.AddRow();
        }

        /// <summary>Names the entity.</summary>
        public Reference Reference { get; }

        /// <summary>What it is.</summary>
        public ArchetypeDef Archetype { get; }

        /// <summary>Its network id, if it has one in this realm. It need not be held.</summary>
        public uint? Id { get; private set; }

        /// <summary>Its exact position, if it has one in this realm.</summary>
        public Vec3? Position { get; private set; }

        /// <summary>
        /// The value of an owner-only field. <see cref="FieldKind"/> says what <typeparamref name="T"/> must be.
        /// </summary>
        /// <exception cref="ArgumentException">
        /// There is no such field, it has another type, or it is not owner-only.
        /// </exception>
        public T Get<T>(int field) => columns.Get<T>(field)[0];

        /// <summary>The same, by the field's name.</summary>
        public T Get<T>(string field) => Get<T>(Archetype.Field(field).Index);

        /// <summary>Reads the rest of an owned record. True if it had every field.</summary>
        internal bool Read(ref Reader reader, Realm? realm)
        {
            int idPlusOne = reader.Below((int)Protocol.IdLimit + 1, "a network id is too large");
            Id = idPlusOne == 0 ? null : (uint?)(idPlusOne - 1);
            return ReadState(ref reader, realm);
        }

        /// <summary>The same from its position on, which is what an Owner state block has for it.</summary>
        internal bool ReadState(ref Reader reader, Realm? realm)
        {
            byte form = reader.U8();
            isDouble = form == 1;
            Position = form switch
            {
                0 => null,
                1 when realm != null => reader.Point(realm.Axes),
                2 when realm != null => new Vec3(reader.F32(), reader.F32(), realm.Axes == 3 ? reader.F32() : 0),
                _ => throw new ProtocolException("an owned position is of an unknown form, or outside any realm"),
            };
            ulong marked = columns.ReadMask(ref reader);
            columns.ReadValues(ref reader, marked, 0);
            return marked == columns.PresentFields;
        }

        internal void ReadStep(ref Reader reader, Realm? realm)
        {
            if (Position is not Vec3 old) return;
            Position = new Vec3(
                Stepped(old.X, ref reader),
                Stepped(old.Y, ref reader),
                realm!.Axes == 3 ? Stepped(old.Z, ref reader) : 0);
        }

        /// <summary>Adds to each 32-bit word of a coordinate, with no carry between them.</summary>
        private double Stepped(double coordinate, ref Reader reader)
        {
            if (!isDouble)
            {
                int word = BitConverter.SingleToInt32Bits((float)coordinate) + (int)reader.Zig(32);
                return Reader.Finite(BitConverter.Int32BitsToSingle(word));
            }

            long bits = BitConverter.DoubleToInt64Bits(coordinate);
            (uint low, long high) = ((uint)(bits + reader.Zig(32)), (bits >> 32) + reader.Zig(32));
            return Reader.Finite(BitConverter.Int64BitsToDouble(high << 32 | low));
        }
    }

    /// <summary>The entities that the last Owner block listed.</summary>
    internal sealed class OwnedList
    {
        private const int Limit = 64;

        private Growable<OwnedEntity> current = new Growable<OwnedEntity>();
        private Growable<OwnedEntity> previous = new Growable<OwnedEntity>();

        public ReadOnlySpan<OwnedEntity> Span => current.Span;

        public void Clear() => current.Clear();

        public void Read(ref Reader reader, Catalog catalog, Realm? realm)
        {
            (current, previous) = (previous, current);
            current.Clear();
            for (int count = reader.Count(Limit); count > 0; count--)
            {
                long serial = reader.Var53();
                ArchetypeDef archetype =
                    catalog.Archetypes[reader.Below(catalog.Archetypes.Count, "an archetype is not in the catalog")];
                Protocol.Require(Find(current, serial) == null, "an owned entity is listed twice");
                OwnedEntity? known = Find(previous, serial);
                OwnedEntity entity = known ?? new OwnedEntity(serial, archetype);
                Protocol.Require(entity.Archetype == archetype, "an owned entity changes archetype");
                Protocol.Require(entity.Read(ref reader, realm) || known != null, "a newly owned entity lacks fields");
                current.Add(entity);
            }
        }

        public void ReadStep(ref Reader reader, Realm? realm)
        {
            if (!reader.HasMore) return;
            foreach (OwnedEntity entity in current.Span) entity.ReadStep(ref reader, realm);
        }

        private static OwnedEntity? Find(Growable<OwnedEntity> list, long serial)
        {
            foreach (OwnedEntity entity in list.Span)
            {
                if (entity.Reference.Serial == serial) return entity;
            }

            return null;
        }
    }
}
