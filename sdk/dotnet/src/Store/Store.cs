using System;
using System.Collections.Generic;
using System.Linq;
using Kenning.Client.Binding;

namespace Kenning.Client
{
    /// <summary>
    /// The client's copy of what it sees. It is kept while a lost session can be resumed, and emptied when the session
    /// ends. Tables and declarations stay the same objects for as long as the catalog's hash does.
    /// </summary>
    public sealed partial class Store
    {
        private const int MaxNotices = 1 << 20;

        private readonly EntityIndex entities;
        private readonly OwnedList owned;
        private readonly EventList events = new EventList();
        private readonly bool isDelayed;

        // With a timeline: the paths that the newest store has opened, until the delayed one meets the same enters.
        private readonly Ring<EntityPath>? handover;

        // Within a reset that ends a silence: what each id was, until it enters again.
        private readonly Map<long, Former> former = new Map<long, Former>(SeededComparer.Instance);
        private Table[] tables = Array.Empty<Table>();
        private uint span;

        internal Store(ClientOptions options, Ring<EntityPath>? handover, bool isDelayed)
        {
            (this.handover, this.isDelayed) = (handover, isDelayed);
            entities = new EntityIndex(options.MaxEntities, forest);
            owned = new OwnedList(Items);
            Aggregate = new Aggregate(options.MaxEntities);
            Groups = new Groups(options.MaxEntities);
        }

        /// <summary>What the server declared. It is null until the first session opens.</summary>
        public Catalog? Catalog { get; private set; }

        /// <summary>The greatest tick of any frame in this session, and 0 before the first.</summary>
        public long Tick { get; private set; }

        /// <summary>
        /// The tick of the last frame. Where datagrams are used each counts as a frame, so this can repeat, or be below
        /// <see cref="Tick"/>.
        /// </summary>
        public long FrameTick { get; private set; }

        /// <summary>That of the last frame on the stream.</summary>
        internal long StreamTick { get; private set; }

        internal byte Epoch { get; private set; }

        /// <summary>
        /// Whether the last frame began by emptying the store. Discard what you built from it: no leaves are reported.
        /// </summary>
        public bool WasReset { get; private set; }

        /// <summary>
        /// Whether everything in view is held. The server can withdraw this, and so does a lost link.
        /// </summary>
        public bool Complete { get; private set; }

        /// <summary>The realm that the session is in, if any.</summary>
        public Realm? Realm { get; private set; }

        /// <summary>What the server is showing.</summary>
        public View View { get; private set; }

        /// <summary>How many entities are held.</summary>
        public int Count => entities.Count;

        /// <summary>One table for each archetype, by the archetype's index.</summary>
        public ReadOnlySpan<Table> Tables => tables;

        /// <summary>The entities that this session controls, held or not. There are at most 64.</summary>
        public ReadOnlySpan<OwnedEntity> Owned => owned.Span;

        /// <summary>The sequence of the last command that <see cref="Owned"/> reflects, or 0.</summary>
        public long LastApplied { get; private set; }

        /// <summary>The number of the last input that <see cref="Owned"/> reflects, or 0.</summary>
        public long LastInput { get; private set; }

        /// <summary>How many blocks of owner state it has taken.</summary>
        internal long OwnerStates { get; private set; }

        /// <summary>The last frame's events, in order.</summary>
        public ReadOnlySpan<ReceivedEvent> Events => events.Span;

        /// <summary>How many best-effort events the server has dropped in this session.</summary>
        public long EventsLost { get; private set; }

        /// <summary>Counts of entities by tile.</summary>
        public Aggregate Aggregate { get; }

        /// <summary>The tiles that are lit for the session, if the profile asks for fog and the realm has it.</summary>
        public Fog Fog { get; } = new Fog();

        /// <summary>Which groups are whole.</summary>
        public Groups Groups { get; }

        /// <summary>What it draws from. Null once the session has ended.</summary>
        internal Paths? Paths { get; set; }

        /// <summary>The same, if this store is the one that writes them.</summary>
        internal Paths? Recording => isDelayed ? null : Paths;

        internal ItemLog Items { get; } = new ItemLog();

        /// <summary>The views that generated code has asked for, by their shapes.</summary>
        internal Dictionary<RecordShape, BoundTable> BoundTables { get; } = new Dictionary<RecordShape, BoundTable>();

        /// <summary>How many held entities have a velocity.</summary>
        internal int Segments { get; set; }

        internal bool HoldsMotion => Segments > 0;

        /// <summary>Whether no other store applies each frame after this one.</summary>
        private bool IsLast => isDelayed || handover == null;

        /// <summary>Finds an archetype's table by name.</summary>
        /// <exception cref="KeyNotFoundException">There is no such archetype.</exception>
        /// <exception cref="InvalidOperationException">No session has opened yet.</exception>
        public Table Table(string archetype) => Catalog != null
            ? tables[Catalog.Archetype(archetype).Index]
            : throw new InvalidOperationException("There are no tables until a session has opened.");

        /// <summary>Finds a held entity by its network id.</summary>
        public bool TryFind(uint id, out EntityRef entity) => entities.TryFind(id, out entity);

        /// <summary>Finds the entity that a reference names. False while it is not held.</summary>
        public bool TryResolve(Reference reference, out EntityRef entity) =>
            entities.TryResolve(reference.Serial, out entity);

        internal void StartSession(Catalog catalog, Paths? paths)
        {
            (Paths, enters) = (paths, 0);
            if (catalog == Catalog) return;
            Catalog = catalog;
            tables = catalog.Archetypes.Select(archetype => new Table(this, archetype)).ToArray();
            DeclareFluid();
            events.Declare(catalog);
            Groups.Declare(catalog);
        }

        /// <summary>Starts afresh on another server, and looks as it does after a reset.</summary>
        internal void Move(Catalog catalog, Paths? paths)
        {
            long lost = EventsLost;
            Clear();
            StartSession(catalog, paths);
            (EventsLost, WasReset, Aggregate.Changed, Fog.Changed) = (lost, true, true, true);
        }

        /// <summary>
        /// Applies a frame, and adds what it says about commands and requests to <paramref name="replies"/>.
        /// </summary>
        internal void Apply(in FrameHeader header, ref Reader blocks, Growable<Reply> replies)
        {
            Catalog catalog = Catalog!;
            Begin(header.Tick);
            (StreamTick, Epoch, WasReset, Complete) = (header.Tick, header.Epoch, header.IsReset, header.IsComplete);
            (span, hasParentRecords) = (header.Span, false);
            var records = new Reader(blocks.Take(header.RecordBytes));
            if (header.IsReset)
            {
                Protocol.Require(
                    blocks.HasMore && (Block)blocks.Var32() == Block.Realm, "a reset does not begin with its realm");
                var block = new Reader(blocks.Bytes());
                int axes = block.U8();
                Reset(axes == 0 ? null : new Realm(axes, ref block, catalog), header.OpensLink);
                if (former.Items.Count > 0) CloseFormerPathsOfChildren(blocks);
            }

            entities.ReadUpdates(ref records, span, header.IdWidth);
            bool lacksView = header.IsReset;
            while (blocks.HasMore)
            {
                var type = (Block)blocks.Var32();
                lacksView &= type != Block.View;
                ReadBlock(type, new Reader(blocks.Bytes()), catalog, header.IdWidth, replies);
                Protocol.RequireWithin(events.Span.Length + replies.Count, MaxNotices, "events and answers in a frame");
            }

            Protocol.Require(!lacksView, "a reset has no view");
            foreach (Former gone in former.Items.Values) ClosePath(gone.Path);
            former.Clear();
            forest.Check(this);
            ReplayDatagrams(replies);
            if (IsLast && Paths != null) Paths.Trails.Applied = StreamTick;
            Recording?.Trails.EndFrame(this);
            Items.Finish();
            foreach (Table table in tables) table.EndFrame();
        }

        internal void HandOver(EntityPath path) => handover?.Add(path);

        /// <summary>The path that an entity had before this frame's reset, if it is to keep that.</summary>
        internal EntityPath? CarryOver(uint id, Table table, long serial, Motion? motion)
        {
            if (!former.Items.TryGetValue(id, out Former old)) return null;
            if (old.Table != table || old.Serial != serial) return null;
            if (motion is Motion entered && !Recording!.CouldReach(old.Path, entered, StreamTick)) return null;
            former.Items.Remove(id);
            if (handover != null) old.Path.Carried++;
            return old.Path;
        }

        internal EntityPath TakeOver() => handover!.RemoveFirst();

        /// <summary>For an entity that this frame takes away. The last store to hold it frees its path.</summary>
        internal void ClosePath(EntityPath path)
        {
            if (IsLast) Paths?.Release(path);
            else Paths!.Stop(path, Covered);
        }

        internal void MarkStale()
        {
            ForgetChanges();
            Complete = false;
            Groups.MarkIncomplete();
        }

        internal void Clear()
        {
            ForgetChanges();
            ClearView();
            (Tick, FrameTick, StreamTick, Epoch, Complete) = (0, 0, 0, 0, false);
            (LastApplied, LastInput, EventsLost, Paths) = (0, 0, 0, null);
            former.Clear();
            Groups.EndSession();
        }

        private void ReadBlock(Block type, Reader block, Catalog catalog, int idWidth, Growable<Reply> replies)
        {
            switch (type)
            {
                case Block.Realm: throw new ProtocolException("a realm is not the first block of a reset");
                case Block.Updates: entities.ReadUpdates(ref block, block.Var32(), idWidth); break;
                case Block.Motions: ReadMotions(ref block, StreamTick, idWidth, beforeGap: null); break;
                case Block.Leaves: entities.ReadLeaves(ref block); break;
                case Block.Enters: entities.ReadEnters(ref block, tables); break;
                case Block.Team: entities.ReadTeamRecords(ref block); break;
                case Block.Parents: ReadParents(ref block); break;
                case Block.Fog: Fog.Read(ref block); break;
                case Block.View: View = new View(ref block, catalog); break;
                case Block.Event: events.Read(ref block, catalog); break;
                case Block.EventsLost: EventsLost = Math.Min(EventsLost + block.Var53(), Protocol.Var53Limit); break;
                case Block.Answer: replies.Add(new Reply(ReplyKind.Answer, block.Var53(), block.Var32())); break;
                case Block.Groups: Groups.Read(ref block); break;
                case Block.Aggregate: Aggregate.Read(ref block, catalog); break;
                case Block.Owner:
                    ReadApplied(ref block, StreamTick, isStep: false, replies);
                    owned.Read(ref block, catalog, Realm);
                    break;
                case Block.OwnerStep:
                    ReadApplied(ref block, StreamTick, isStep: true, replies);
                    owned.ReadStep(ref block, Realm);
                    break;
                case Block.Refusal:
                    var subject = (ReplyKind)block.U8();
                    if (subject <= ReplyKind.InputRefused)
                    {
                        replies.Add(new Reply(subject, block.Var53(), block.Var32()));
                    }

                    break;
            }
        }

        /// <summary>Reads what each block of owner state opens with. A step counts from the last.</summary>
        private void ReadApplied(ref Reader block, long tick, bool isStep, Growable<Reply> replies)
        {
            (LastApplied, ownerStamp) = ((isStep ? LastApplied : 0) + block.Var53(), tick);
            Protocol.Require(LastApplied < Protocol.Var53Limit, "the last command applied is over 53 bits");
            replies.Add(new Reply(ReplyKind.CommandsApplied, LastApplied, 0));
            OwnerStates++;
            if (!Catalog!.HasInputs) return;
            LastInput = (isStep ? LastInput : 0) + block.Var53();
            Protocol.Require(LastInput < Protocol.Var53Limit, "the last input applied is over 53 bits");
            replies.Add(new Reply(ReplyKind.InputsApplied, LastInput, block.U8()));
        }

        private void Reset(Realm? realm, bool opensLink)
        {
            // Any other reset may be for a teleport, which must not slide.
            bool endsSilence = Recording is Paths paths && (opensLink || (HoldsMotion && paths.HasBeenSilent));
            bool keepsPaths = endsSilence && realm != null && realm.Id == Realm?.Id;
            foreach (Table table in tables)
            {
                for (int row = 0; row < table.EntityPaths.Length; row++)
                {
                    EntityPath path = table.EntityPaths[row];
                    if (!keepsPaths || table.Parent(row) != null) ClosePath(path);
                    else former.Put(table.Ids[row], new Former(table, table.ReferenceTo(row).Serial, path));
                }
            }

            ClearView();
            (Realm, Aggregate.Changed, Fog.Changed, Tick, ownerStamp) = (realm, true, true, StreamTick, StreamTick);
        }

        /// <summary>Starts on a frame or a datagram.</summary>
        private void Begin(long tick)
        {
            ForgetChanges();
            (Tick, FrameTick) = (Math.Max(Tick, tick), tick);
        }

        private void ForgetChanges()
        {
            (WasReset, Aggregate.Changed, Fog.Changed) = (false, false, false);
            foreach (Table table in tables) table.ForgetChanges();
            events.Clear();
            Items.Clear();
            forest.Reparented.Clear();
            Groups.ForgetChanges();
        }

        private void ClearView()
        {
            foreach (Table table in tables) table.Clear();
            (Realm, View, Segments) = (null, default, 0);
            ForgetDatagrams();
            entities.Clear();
            forest.Clear();
            owned.Clear();
            Aggregate.Clear();
            Fog.Clear();
            Groups.Clear();
        }

        private readonly struct Former
        {
            public readonly Table Table;
            public readonly long Serial;
            public readonly EntityPath Path;

            public Former(Table table, long serial, EntityPath path) => (Table, Serial, Path) = (table, serial, path);
        }
    }
}
