using System;
using Kenning.Client;

namespace Kenning.Server
{
    /// <summary>What a <see cref="ServerEvent"/> says. Later versions may add more.</summary>
    public enum ServerEventKind : uint
    {
        /// <summary>Nothing.</summary>
        None,

        /// <summary>A client wants in. Admit or reject its <see cref="ServerEvent.Greeting"/>.</summary>
        Greeted,

        /// <summary>A session's link was lost. It stays a session until it is resumed or closed.</summary>
        Detached,

        /// <summary>A session's client is back on a new link.</summary>
        Resumed,

        /// <summary>A session has ended for good.</summary>
        Closed,

        /// <summary>A session sent a <see cref="ServerEvent.Command"/>.</summary>
        Command,

        /// <summary>A session asks for a group. Allow or deny its <see cref="ServerEvent.GroupRequest"/>.</summary>
        GroupRequest,

        /// <summary>The realm that a session was in has been removed.</summary>
        RealmClosed,
    }

    /// <summary>How a session ended.</summary>
    public enum Ending : uint
    {
        /// <summary>It has not.</summary>
        None,

        /// <summary>The client said goodbye.</summary>
        Left,

        /// <summary>Its link was lost, and it was not resumed in time.</summary>
        Lost,

        /// <summary>The server closed it.</summary>
        Closed,
    }

    /// <summary>Something that has happened on a server.</summary>
    public readonly struct ServerEvent
    {
        private readonly object? detail;
        private readonly ReceivedCommand command;

        internal ServerEvent(in NativeEvent native, in LentFields fields)
        {
            (Kind, Session, Realm) = (native.Kind, native.Session, native.Realm);
            (Ending, CloseReason) = (native.Ending, native.CloseReason);
            command = new ReceivedCommand(native, fields);
            detail = Kind switch
            {
                ServerEventKind.Greeted => new Greeting(native),
                ServerEventKind.GroupRequest => new GroupRequest(native),
                _ => null,
            };
        }

        /// <summary>What it says.</summary>
        public ServerEventKind Kind { get; }

        /// <summary>Whom it is about. A greeting has none yet.</summary>
        public Session Session { get; }

        /// <summary>The realm that closed, or that of a command.</summary>
        public RealmId Realm { get; }

        /// <summary>How the session ended.</summary>
        public Ending Ending { get; }

        /// <summary>Why the server closed it, if it did.</summary>
        public CloseReason CloseReason { get; }

        /// <summary>The greeting. An event of another kind throws.</summary>
        public Greeting Greeting => detail as Greeting ?? throw Lacks("greeting");

        /// <summary>The command. An event of another kind throws.</summary>
        public ReceivedCommand Command => Kind == ServerEventKind.Command ? command : throw Lacks("command");

        /// <summary>The request. An event of another kind throws.</summary>
        public GroupRequest GroupRequest => detail as GroupRequest ?? throw Lacks("group request");

        private Exception Lacks(string what) => new InvalidOperationException($"A {Kind} event has no {what}.");
    }

    /// <summary>A client that wants in. Admit or reject it, now or in a later tick.</summary>
    public sealed class Greeting
    {
        internal unsafe Greeting(in NativeEvent native)
        {
            (Ticket, Kind, Address) = (native.Ticket, GameServer.Text(native.Name), GameServer.Text(native.Address));
            Token = new ReadOnlySpan<byte>(native.Token, (int)native.TokenLength).ToArray();
        }

        /// <summary>The kind of session that the client says it is.</summary>
        public string Kind { get; }

        /// <summary>The client's credential, for the game to check.</summary>
        public ReadOnlyMemory<byte> Token { get; }

        /// <summary>The IP address that it connected from. It is empty if that is not known.</summary>
        public string Address { get; }

        internal ulong Ticket { get; }
    }

    /// <summary>A client's request for a group. Allow or deny it, now or in a later tick.</summary>
    public sealed class GroupRequest
    {
        internal unsafe GroupRequest(in NativeEvent native) =>
            (Ticket, Session, Set, Key) = (native.Ticket, native.Session, GameServer.Text(native.Name), native.Key);

        /// <summary>Who is asking.</summary>
        public Session Session { get; }

        /// <summary>The name of the group set.</summary>
        public string Set { get; }

        /// <summary>The key. In a signed set, cast it to <c>long</c>.</summary>
        public ulong Key { get; }

        internal ulong Ticket { get; }
    }
}
