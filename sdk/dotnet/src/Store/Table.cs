using System;
using System.Linq;
using Kenning.Client.Binding;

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
    public sealed partial class Table
    {
        // Stands in a change list for an entity that left later in the same frame.
        private const uint Gone = uint.MaxValue;

        private readonly Store store;
        private readonly Columns columns;
        private readonly Growable<uint> ids = new Growable<uint>();
        private readonly Growable<RowState> rows = new Growable<RowState>();
        private readonly FieldDef[] smooth;

        // By the field's index, and -1 for one that is not smooth.
        private readonly int[] placeAmongSmooth;

        // Empty unless the archetype has a position.
        private readonly Growable<Track> tracks = new Growable<Track>();

        // Empty unless it moves or has a smooth field.
        private readonly Growable<EntityPath> paths = new Growable<EntityPath>();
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
            team = archetype.Fields.Any(field => field.Audience == Audience.Team) ? new TeamFields(archetype) : null;
            smooth = archetype.Fields.Where(field => field.IsSmooth).ToArray();
            placeAmongSmooth = archetype.Fields.Select(field => Array.IndexOf(smooth, field)).ToArray();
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

        internal ReadOnlySpan<EntityPath> EntityPaths => paths.Span;

        /// <summary>Whether it has paths, and can have motion records.</summary>
        internal bool IsFluid => IsMoving || smooth.Length > 0;

        internal bool IsPositioned => Archetype.Position != PositionKind.None;

        private bool IsMoving => Archetype.Position == PositionKind.Moving;

        private Lattice Lattice => store.Realm?.LatticeOf(Archetype)
            ?? throw new ProtocolException("a positioned entity is outside any realm");

        /// <summary>
        /// Each row's value of a field. <see cref="FieldKind"/> says what <typeparamref name="T"/> must be.
        /// </summary>
        /// <exception cref="ArgumentException">
        /// There is no such field, it has another type, or not every holder is sent it. For a team field, use
        /// <see cref="TryGet{T}(int, int, out T)"/>.
        /// </exception>
        public ReadOnlySpan<T> Column<T>(int field) => columns.Get<T>(field);

        /// <summary>The same, by the field's name.</summary>
        public ReadOnlySpan<T> Column<T>(string field) => columns.Get<T>(IndexOf(field));

        /// <summary>One row's value of a field of any type, such as a struct, an optional or a map.</summary>
        /// <exception cref="ArgumentException">There is no such row or field, or not all are sent it.</exception>
        public FieldValue Value(int row, int field) => columns.Value(field, Checked(row));

        /// <summary>The same, by the field's name.</summary>
        public FieldValue Value(int row, string field) => Value(row, IndexOf(field));

        /// <summary>The row that has this id, or -1.</summary>
        public int RowOf(uint id) => store.TryFind(id, out EntityRef entity) && entity.Table == this ? entity.Row : -1;

        /// <summary>Names a row's entity, for a command. Its serial is 0 unless the archetype is referable.</summary>
        public Reference ReferenceTo(int row) => new Reference(rows[Checked(row)].Serial);

        /// <summary>Whether the last frame brought a value for this field, or took a team field away.</summary>
        public bool Changed(int row, int field)
        {
            ulong bit = 1UL << columns.Checked(field);
            return IsListed(row) && (rows[row].ChangedFields & bit) != 0;
        }

        /// <summary>The same, by the field's name.</summary>
        public bool Changed(int row, string field) => Changed(row, IndexOf(field));

        /// <summary>
        /// Which items of a list, an array, a map or a struct the last frame changed. For an entity that has just
        /// entered they are all that it has. Any other type has none.
        /// </summary>
        public ChangedItems ChangedItems(int row, int field)
        {
            if (!Changed(row, field) || !TryGet(row, field, out FieldValue value)) return default;
            if (rows[row].IsNew) return new ChangedItems(value, null);
            return store.Items.Find(ids[row], field)?.Of(value) ?? default;
        }

        /// <summary>The same, by the field's name.</summary>
        public ChangedItems ChangedItems(int row, string field) => ChangedItems(row, IndexOf(field));

        /// <summary>
        /// Whether the last frame brought a new position, velocity or parent. For a child that means its offset, which
        /// stays as it is when the parent moves.
        /// </summary>
        public bool Moved(int row) => IsListed(row) && IsPositioned && tracks[row].ChangedFrame == frame;

        internal BoundField?[] Bind(RecordShape shape) => columns.Bind(shape, team);

        internal void ReadEnter(ref Reader reader, uint id, long serial)
        {
            if (IsPositioned)
            {
                Motion motion = ReadPosition(ref reader);
                tracks.Add(new Track { Motion = motion, ChangedFrame = frame, Number = store.CountEnter() });
                if (motion.IsSegment) store.Segments++;
            }

            team?.AddRow();
            int row = columns.ReadRow(ref reader);
            if (IsFluid && store.Recording is Paths recording)
            {
                EntityPath? old = store.CarryOver(id, this, serial, IsMoving ? tracks[row].Motion : (Motion?)null);
                paths.Add(old == null ? OpenPath(recording, row) : ContinuePath(recording, old, row));
                store.HandOver(paths[row]);
            }
            else if (IsFluid) paths.Add(store.TakeOver());

            if (IsFluid) AddStamps();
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

        internal void ReadUpdate(ref Reader reader, int row, uint span)
        {
            var update = new Update(store.StreamTick, Math.Max(0, store.StreamTick - span));
            if (IsPositioned)
            {
                Motion? sent = Lattice.ReadUpdate(ref reader, tracks[row].Motion, update.Tick, span, out bool jumps);
                // Every record of a frame comes to the same motion, so the first change stands.
                if (sent is Motion motion && tracks[row].ChangedFrame != frame)
                {
                    update = Turn(row, motion, jumps, update);
                }
            }
            else Protocol.Require(reader.Bits(2) == 0, "a positionless entity moves");

            ulong marked = columns.ReadUpdateMarks(ref reader);
            columns.ReadChanges(ref reader, marked, row, isHeld: true, store.Items, ids[row]);
            MarkUpdated(row, marked, update);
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
            team?.SwapRemove(row);
            if (IsPositioned)
            {
                if (tracks[row].Motion.IsSegment) store.Segments--;
                tracks.SwapRemove(row);
            }

            if (IsFluid)
            {
                store.ClosePath(paths[row]);
                paths.SwapRemove(row);
                RemoveStamps(row);
            }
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
            tracks.Clear();
            paths.Clear();
            stamps.Clear();
            columns.Clear();
            team?.Clear();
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

        private Motion ReadPosition(ref Reader reader)
        {
            long tick = store.StreamTick;
            Motion motion = IsMoving ? Lattice.ReadFull(ref reader, tick) : Lattice.ReadPoint(ref reader, tick);
            reader.SkipPadding();
            return motion;
        }

        /// <summary>Gives a row a motion. The result is the update with its teleport, if that is one.</summary>
        private Update Turn(int row, in Motion motion, bool isTeleport, Update update)
        {
            ref Track track = ref tracks[row];
            Motion old = track.Motion;
            track.Motion = motion;
            if (motion.SameAs(old)) return update;

            track.ChangedFrame = frame;
            store.Segments += (motion.IsSegment ? 1 : 0) - (old.IsSegment ? 1 : 0);
            if (isTeleport) update = new Update(update.Tick, update.Covered, motion.StartTick);
            if (IsMoving) store.Recording?.Turn(paths[row], motion, update);
            return update;
        }

        /// <summary>Lists a row as updated, and adds the smooth ones among its changed fields to its paths.</summary>
        private void MarkUpdated(int row, ulong changed, in Update update)
        {
            for (int place = 0; place < smooth.Length; place++)
            {
                int field = smooth[place].Index;
                if ((changed >> field & 1) == 0) continue;
                store.Recording?.Swing(
                    ref paths[row].Fields[place], columns.ComponentsOf(field, row), Archetype.WrittenEvery, update);
            }

            ref RowState state = ref rows[row];
            if (state.ListedFrame != frame)
            {
                (state.ListedFrame, state.ListedAt, state.IsNew, state.IsReparented, state.ChangedFields) =
                    (frame, updated.Count, false, false, 0);
                updated.Add(ids[row]);
            }

            state.ChangedFields |= changed;
            columns.RefreshCopies(row, changed, store.Items, ids[row]);
        }

        private EntityPath OpenPath(Paths recording, int row)
        {
            EntityPath path = recording.Open(IsMoving ? tracks[row].Motion : null, smooth.Length, store.StreamTick);
            for (int place = 0; place < smooth.Length; place++)
            {
                FieldDef field = smooth[place];
                Components value = columns.ComponentsOf(field.Index, row);
                path.Fields[place].History.Restart(field.Type.Blend!.Value, value, store.StreamTick);
            }

            return path;
        }

        private EntityPath ContinuePath(Paths recording, EntityPath path, int row)
        {
            Update update = recording.AcrossSilence(store.StreamTick);
            if (IsMoving) recording.Turn(path, tracks[row].Motion, update);
            for (int place = 0; place < smooth.Length; place++)
            {
                Components value = columns.ComponentsOf(smooth[place].Index, row);
                recording.Swing(ref path.Fields[place], value, Archetype.WrittenEvery, update);
            }

            return path;
        }

        private int IndexOf(string field) => Archetype.Field(field).Index;

        private bool IsListed(int row) => rows[Checked(row)].ListedFrame == frame;

        internal int Checked(int row) =>
            (uint)row < Count
                ? row
                : throw new ArgumentOutOfRangeException(nameof(row), row, $"{Archetype} has {Count} rows.");

        /// <summary>An entity's latest motion, and the count of the frame that changed it.</summary>
        private struct Track
        {
            public Motion Motion;
            public long ChangedFrame;

            // The parent's id + 1, or 0. With a parent, the motion is the offset.
            public uint Parent;

            // Counts the enters. So it names the entity in both stores, though its id may be another's by then.
            public uint Number;
        }

        private struct RowState
        {
            public long Serial;

            // The frame in which the row last joined Entered (if IsNew) or Updated, and its place in that list.
            public long ListedFrame;
            public ulong ChangedFields;
            public int ListedAt;
            public bool IsNew;
            public bool IsReparented;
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
