using System;
using Kenning.Client.Binding;

namespace Kenning.Client
{
    /// <summary>
    /// What only its controller is told about an entity. Frames update it in place for as long as it stays owned.
    /// </summary>
    public sealed class OwnedEntity
    {
        private const byte Doubles = 1, Floats = 2, Attached = 4;

        private readonly Columns columns;
        private readonly ItemLog log;

        // The forms that they last came in.
        private int positionForm;
        private int offsetForm;

        internal OwnedEntity(long serial, ArchetypeDef archetype, ItemLog log)
        {
            this.log = log;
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

        /// <summary>Its exact position in the realm's coordinates, if it has one in this realm.</summary>
        public Vec3? Position { get; private set; }

        /// <summary>
        /// The network id of its parent, if it is attached and held. Owner state can be newer than the last frame, so
        /// the parent need not be held yet.
        /// </summary>
        public uint? Parent { get; private set; }

        /// <summary>Its exact offset from that parent.</summary>
        public Vec3? Offset { get; private set; }

        /// <summary>
        /// The value of an owner-only field. <see cref="FieldKind"/> says what <typeparamref name="T"/> must be.
        /// </summary>
        /// <exception cref="ArgumentException">
        /// There is no such field, it has another type, or it is not owner-only.
        /// </exception>
        public T Get<T>(int field) => columns.Get<T>(field, 0);

        /// <summary>The same, by the field's name.</summary>
        public T Get<T>(string field) => Get<T>(Archetype.Field(field).Index);

        /// <summary>Which items of an owner-only field the last frame changed.</summary>
        /// <exception cref="ArgumentException">There is no such field, or it is not owner-only.</exception>
        public ChangedItems ChangedItems(int field)
        {
            FieldValue value = columns.Value(field, 0);
            return log.Find(~Reference.Serial, field)?.Of(value) ?? default;
        }

        /// <summary>The same, by the field's name.</summary>
        public ChangedItems ChangedItems(string field) => ChangedItems(Archetype.Field(field).Index);

        internal BoundRow Bind(RecordShape shape) => new BoundRow(columns.Bind(shape), 0, this);

        /// <summary>Reads the rest of an owned record.</summary>
        internal void Read(ref Reader reader, Realm? realm, bool isHeld)
        {
            int idPlusOne = reader.Below((int)Protocol.IdLimit + 1, "a network id is too large");
            Id = idPlusOne == 0 ? null : (uint?)(idPlusOne - 1);
            ReadState(ref reader, realm, isHeld);
        }

        /// <summary>The same from its position on, which is what an Owner state block has for it.</summary>
        internal void ReadState(ref Reader reader, Realm? realm, bool isHeld)
        {
            byte form = reader.U8();
            positionForm = form & ~Attached;
            (Position, Parent, Offset) = (form == 0 ? null : ReadPoint(ref reader, positionForm, realm), null, null);
            if ((form & Attached) != 0)
            {
                Parent = (uint)reader.Below((int)Protocol.IdLimit, "a network id is too large");
                offsetForm = reader.U8();
                Offset = ReadPoint(ref reader, offsetForm, realm);
            }

            ulong marked = columns.ReadMask(ref reader);
            Protocol.Require(isHeld || marked == columns.PresentFields, "a newly owned entity lacks fields");
            columns.ReadChanges(ref reader, marked, 0, isHeld, log, ~Reference.Serial);
            columns.RefreshCopies(0, marked, log, ~Reference.Serial);
        }

        internal void ReadStep(ref Reader reader, Realm? realm)
        {
            if (Position is Vec3 position) Position = Stepped(position, positionForm == Doubles, ref reader, realm!);
            if (Offset is Vec3 offset) Offset = Stepped(offset, offsetForm == Doubles, ref reader, realm!);
        }

        private static Vec3? ReadPoint(ref Reader reader, int form, Realm? realm) => form switch
        {
            Doubles when realm != null => reader.Point(realm.Axes),
            Floats when realm != null => new Vec3(reader.F32(), reader.F32(), realm.Axes == 3 ? reader.F32() : 0),
            _ => throw new ProtocolException("an owned position is of an unknown form, or outside any realm"),
        };

        private static Vec3 Stepped(in Vec3 old, bool isDouble, ref Reader reader, Realm realm) => new Vec3(
            Stepped(old.X, isDouble, ref reader),
            Stepped(old.Y, isDouble, ref reader),
            realm.Axes == 3 ? Stepped(old.Z, isDouble, ref reader) : 0);

        /// <summary>Adds to each 32-bit word of a coordinate, with no carry between them.</summary>
        private static double Stepped(double coordinate, bool isDouble, ref Reader reader)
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

        private readonly ItemLog log;
        private Growable<OwnedEntity> current = new Growable<OwnedEntity>();
        private Growable<OwnedEntity> previous = new Growable<OwnedEntity>();

        public OwnedList(ItemLog log) => this.log = log;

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
                OwnedEntity entity = known ?? new OwnedEntity(serial, archetype, log);
                Protocol.Require(entity.Archetype == archetype, "an owned entity changes archetype");
                entity.Read(ref reader, realm, isHeld: known != null);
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
