using System;
using Kenning.Server.Binding;

namespace Kenning.Server
{
    /// <summary>A command. It counts as applied, unless it is refused or deferred before the next tick.</summary>
    public readonly struct ReceivedCommand
    {
        private readonly LentFields fields;

        internal ReceivedCommand(in NativeEvent native, in LentFields fields)
        {
            (this.fields, Ticket, Session, Realm) = (fields, native.Ticket, native.Session, native.Realm);
            (Sequence, AppliedTick, DrawnTick) = (native.Sequence, native.AppliedTick, native.DrawnTick);
        }

        /// <summary>Who sent it.</summary>
        public Session Session { get; }

        /// <summary>The realm that its positions are in.</summary>
        public RealmId Realm { get; }

        /// <summary>The name of its declaration.</summary>
        public string Name => fields.Name;

        /// <summary>Its number among the session's commands, from 1.</summary>
        public long Sequence { get; }

        /// <summary>The tick of the last frame that the client had applied.</summary>
        public long AppliedTick { get; }

        /// <summary>The moment that the client was drawing, for <see cref="GameServer.Rewind"/>.</summary>
        public double DrawnTick { get; }

        internal ulong Ticket { get; }

        /// <summary>
        /// Reads it, if it is a <typeparamref name="T"/>. Do so before the next <see cref="GameServer.PollEvent"/>.
        /// A reference to an entity that the session neither holds nor controls has been emptied.
        /// </summary>
        public bool TryGet<T>(out T command) where T : struct, ICommand<T> => fields.TryGet(out command);
    }

    /// <summary>What a session's player does in one tick.</summary>
    public readonly struct ReceivedInput
    {
        private readonly LentFields fields;

        internal ReceivedInput(in NativeInput native, in LentFields fields)
        {
            (this.fields, Session, Realm) = (fields, native.Session, native.Realm);
            (Number, Repeats, DrawnTick) = (native.Number, native.Repeats, native.DrawnTick);
        }

        /// <summary>Who sent it.</summary>
        public Session Session { get; }

        /// <summary>The realm that its positions are in.</summary>
        public RealmId Realm { get; }

        /// <summary>The name of its declaration.</summary>
        public string Name => fields.Name;

        /// <summary>Its number among the session's inputs, from 1.</summary>
        public long Number { get; }

        /// <summary>Whether none came in time, so that this is the last again. Fire no second shot for it.</summary>
        public bool IsRepeat => Repeats > 0;

        /// <summary>How many times in a row it has now been repeated.</summary>
        public uint Repeats { get; }

        /// <summary>The moment that the client was drawing, for <see cref="GameServer.Rewind"/>.</summary>
        public double DrawnTick { get; }

        /// <summary>
        /// Reads it, if it is a <typeparamref name="T"/>. Do so before the next <see cref="GameServer.PollInput"/>.
        /// </summary>
        public bool TryGet<T>(out T input) where T : struct, ICommand<T> => fields.TryGet(out input);
    }

    /// <summary>Counts the calls that end the life of some of the C library's memory.</summary>
    internal sealed class Lease
    {
        private readonly string lapsed;

        public Lease(string lapsed) => this.lapsed = lapsed;

        public long Term { get; private set; }

        public void End() => Term++;

        public void Check(long term)
        {
            if (term != Term) throw new InvalidOperationException(lapsed);
        }
    }

    /// <summary>A command's or an input's values, where the C library has them.</summary>
    internal readonly unsafe struct LentFields
    {
        private readonly GameServer? server;
        private readonly Lease lease;
        private readonly long term;
        private readonly int index, count;
        private readonly NativeValue* pairs;

        public LentFields(GameServer server, Lease lease, int index, string name, in NativeValue fields)
        {
            (this.server, this.lease, term) = (server, lease, lease.Term);
            (this.index, Name, count) = (index, name, fields.Count);
            pairs = fields.Items;
        }

        public string Name { get; }

        public bool TryGet<T>(out T value) where T : struct, ICommand<T>
        {
            value = default;
            if (server == null) return false;
            Declaration<T> declared = value.Declaration;
            server.CheckWorld(declared.CatalogHash);
            if (declared.Index != index) return false;
            lease.Check(term);
            value = declared.Fields.Read(new NativeValue { Kind = ValueKind.Struct, Count = count, Items = pairs });
            GC.KeepAlive(server);
            return true;
        }
    }
}
