using System;

namespace Kenning.Client
{
    /// <summary>
    /// The held entities of one archetype, as dense columns. A leave moves the last row into the gap, so rows and spans
    /// are valid until the next frame; keep ids for longer than that.
    /// </summary>
    /// <remarks>
    /// <see cref="Entered"/>, <see cref="Updated"/> and <see cref="Left"/> are the net effect of the last frame, with
    /// an id at most once in each. Handle leaves first. A reset reports none: see <see cref="Store.WasReset"/>.
    /// </remarks>
    public sealed class Table
    {
        // Stands in a change list for an entity that left later in the same frame.
        private const uint Gone = uint.MaxValue;

        private readonly Store store;
        private readonly Columns columns;
        private readonly Growable<uint> ids = new Growable<uint>();
        private readonly Growable<RowState> rows = new Growable<RowState>();
        private readonly Growable<Motion> motions = new Growable<Motion>();
        private readonly Growable<uint> entered = new Growable<uint>();
        private readonly Growable<uint> updated = new Growable<uint>();
        private readonly Growable<uint> left = new Growable<uint>();
        private long frame;
        private bool hasGone;

        internal Table(Store store, ArchetypeDef archetype)
        {
            this.store = store;
            Archetype = archetype;
            columns = new Columns(archetype);
        }

        /// <summary>What these entities are.</summary>
        public ArchetypeDef Archetype { get; }

        /// <summary>The number of rows.</summary>
        public int Count => ids.Count;

        /// <summary>
        /// Each row's network id. Ids are sparse, mean nothing after a reset, and are reused some time after they
        /// leave.
        /// </summary>
        public ReadOnlySpan<uint> Ids => ids.Span;

        /// <summary>The ids that the last frame brought.</summary>
        public ReadOnlySpan<uint> Entered => entered.Span;

        /// <summary>The ids, held before and after the last frame, that it updated.</summary>
        public ReadOnlySpan<uint> Updated => updated.Span;

        /// <summary>The ids, held before the last frame, that it took away.</summary>
        public ReadOnlySpan<uint> Left => left.Span;

        /// <summary>
        /// Each row's value of a field. <see cref="FieldKind"/> says what <typeparamref name="T"/> must be.
        /// </summary>
        /// <exception cref="ArgumentException">
        /// There is no such field, it has another type, or holders are not sent it.
        /// </exception>
        public ReadOnlySpan<T> Column<T>(int field) => columns.Get<T>(field);

        /// <summary>The same, by the field's name.</summary>
        public ReadOnlySpan<T> Column<T>(string field) => columns.Get<T>(Archetype.Field(field).Index);

        /// <summary>The row that has this id, or -1.</summary>
        public int RowOf(uint id) => store.TryFind(id, out EntityRef entity) && entity.Table == this ? entity.Row : -1;

        /// <summary>Names a row's entity, for a command. Its serial is 0 unless the archetype is referable.</summary>
        public Reference ReferenceTo(int row) => new Reference(rows[Checked(row)].Serial);

        /// <summary>The unblended position at a tick. This is what the server's tolerance applies to.</summary>
        /// <exception cref="InvalidOperationException">The archetype has no position.</exception>
        public Vec3 Position(int row, double tick)
        {
            Vec3 quanta = MotionOf(row).At(tick);
            return store.Realm!.ToWorld(quanta);
        }

        /// <summary>Where to draw the entity at a render tick: corrections fade in, and teleports do not.</summary>
        /// <exception cref="InvalidOperationException">The archetype has no position.</exception>
        public Vec3 DrawnPosition(int row, double tick)
        {
            Vec3 quanta = MotionOf(row).DrawnAt(tick);
            return store.Realm!.ToWorld(quanta);
        }

        /// <summary>The velocity at which the entity is extrapolated, in the realm's units a second.</summary>
        /// <exception cref="InvalidOperationException">The archetype has no position.</exception>
        public Vec3 Velocity(int row)
        {
            Vec3 quantaPerTick = MotionOf(row).Velocity;
            return default(Vec3).Plus(quantaPerTick, store.Realm!.Quantum * store.Catalog!.TickHz);
        }

        /// <summary>Whether the last frame brought a value for this field, in an enter or an update.</summary>
        public bool Changed(int row, int field)
        {
            ulong bit = 1UL << columns.Checked(field);
            return IsListed(row) && (rows[row].ChangedFields & bit) != 0;
        }

        /// <summary>Whether the last frame brought a new position or velocity, in an enter or an update.</summary>
        public bool Moved(int row) =>
            IsListed(row) && Archetype.Position != PositionKind.None && motions[row].ChangedTick == store.Tick;

        internal void ReadEnter(ref Reader reader, uint id, long serial)
        {
            if (Archetype.Position != PositionKind.None)
            {
                Realm realm = store.Realm ?? throw new ProtocolException("a positioned entity is outside any realm");
                int mode = Archetype.Position == PositionKind.Static ? Motion.FullStart : reader.U8();
                motions.Add(Motion.ReadFirst(ref reader, mode, realm, realm.Step(Archetype), store.Tick));
            }

            columns.ReadRow(ref reader);
            ids.Add(id);
            rows.Add(new RowState
            {
                Serial = serial,
                ListedFrame = frame,
                ListedAt = entered.Count,
                IsNew = true,
                ChangedFields = columns.PresentFields,
            });
            entered.Add(id);
        }

        internal void ReadUpdate(ref Reader reader, int row, uint form, bool hasFields)
        {
            if (form != 0)
            {
                Protocol.Require(Archetype.Position != PositionKind.None, "a positionless entity moves");
                int mode = form == 1 ? Motion.Point : form == 2 ? Motion.Segment : reader.U8();
                motions[row].ReadChange(ref reader, mode, store.Realm!, store.Realm!.Step(Archetype), store.Tick);
            }

            ref RowState state = ref rows[row];
            if (state.ListedFrame != frame)
            {
                (state.ListedFrame, state.ListedAt, state.IsNew, state.ChangedFields) =
                    (frame, updated.Count, false, 0);
                updated.Add(ids[row]);
            }

            if (hasFields) state.ChangedFields |= columns.ReadChanges(ref reader, row);
        }

        internal void Remove(int row)
        {
            RowState state = rows[row];
            bool isListed = IsListed(row);
            if (isListed)
            {
                (state.IsNew ? entered : updated)[state.ListedAt] = Gone;
                hasGone = true;
            }

            if (!(isListed && state.IsNew)) left.Add(ids[row]);
            ids.SwapRemove(row);
            rows.SwapRemove(row);
            columns.SwapRemove(row);
            if (Archetype.Position != PositionKind.None) motions.SwapRemove(row);
        }

        internal void ForgetChanges()
        {
            frame++;
            entered.Clear();
            updated.Clear();
            left.Clear();
        }

        internal void EndFrame()
        {
            if (!hasGone) return;
            Compact(entered);
            Compact(updated);
            hasGone = false;
        }

        internal void Clear()
        {
            ids.Clear();
            rows.Clear();
            motions.Clear();
            columns.Clear();
        }

        private static void Compact(Growable<uint> list)
        {
            int kept = 0;
            foreach (uint id in list.Span)
            {
                if (id != Gone) list[kept++] = id;
            }

            list.Truncate(kept);
        }

        private bool IsListed(int row) => rows[Checked(row)].ListedFrame == frame;

        private int Checked(int row) =>
            (uint)row < Count
                ? row
                : throw new ArgumentOutOfRangeException(nameof(row), row, $"{Archetype} has {Count} rows.");

        private ref Motion MotionOf(int row)
        {
            if (Archetype.Position == PositionKind.None)
            {
                throw new InvalidOperationException($"{Archetype} has no position.");
            }

            return ref motions[Checked(row)];
        }

        private struct RowState
        {
            public long Serial;

            // The frame in which the row last joined Entered (if IsNew) or Updated, and its place in that list.
            public long ListedFrame;
            public ulong ChangedFields;
            public int ListedAt;
            public bool IsNew;
        }
    }

    /// <summary>Where a held entity is stored. It is valid until the next frame.</summary>
    public readonly struct EntityRef
    {
        internal EntityRef(Table table, int row) => (Table, Row) = (table, row);

        /// <summary>Its archetype's table.</summary>
        public Table Table { get; }

        /// <summary>Its row in that table.</summary>
        public int Row { get; }

        /// <summary>Its network id.</summary>
        public uint Id => Table.Ids[Row];
    }
}
