using System;

namespace Kenning.Client
{
    /// <summary>Where a client is in its life.</summary>
    public enum ClientState
    {
        /// <summary>There is no link, and one is wanted.</summary>
        Waiting,
        /// <summary>A link has begun, and the server has not yet admitted it.</summary>
        Greeting,
        /// <summary>A session is open on a link.</summary>
        Open,
        /// <summary>The client was closed, or met something that reconnecting would not cure. This is final.</summary>
        Stopped,
    }

    /// <summary>Why the server closed a link. A newer server may send other values.</summary>
    public enum CloseReason : uint
    {
        /// <summary>The server did not close it.</summary>
        None,
        /// <summary>It speaks another version of the protocol.</summary>
        Version,
        /// <summary>The application did not admit the session.</summary>
        Rejected,
        /// <summary>The handshake took too long. The client reconnects.</summary>
        HandshakeTimeout,
        /// <summary>The client sent something malformed.</summary>
        Malformed,
        /// <summary>The client kept breaking a limit.</summary>
        Abuse,
        /// <summary>Frames went unacknowledged. The client reconnects.</summary>
        Stalled,
        /// <summary>The application ended the session.</summary>
        Kicked,
        /// <summary>The server has no room. The client reconnects.</summary>
        Full,
        /// <summary>The server is shutting down. The client reconnects.</summary>
        Shutdown,
        /// <summary>There was more reliable data than the session's limit. The client reconnects.</summary>
        Overflow,
        /// <summary>The session was resumed on another link.</summary>
        Replaced,
    }

    /// <summary>What ended a link.</summary>
    public enum DisconnectCause
    {
        /// <summary>It could not be opened.</summary>
        ConnectFailed,
        /// <summary>It ended with no word from the server.</summary>
        Lost,
        /// <summary>The server was silent for 10 s.</summary>
        Silent,
        /// <summary>The server closed it: see <see cref="Disconnect.Reason"/>.</summary>
        Closed,
        /// <summary>The application on this side closed it.</summary>
        Left,
        /// <summary>The two ends speak different versions of the protocol.</summary>
        VersionMismatch,
        /// <summary>The catalog is not the expected one, or cannot be bridged to the game's own.</summary>
        SchemaMismatch,
        /// <summary>The catalog needs a newer SDK.</summary>
        Unsupported,
        /// <summary>The server broke the protocol.</summary>
        Malformed,
        /// <summary>The server sent more than <see cref="ClientOptions"/> allows.</summary>
        Limit,
    }

    /// <summary>The end of a link.</summary>
    public sealed class Disconnect
    {
        internal Disconnect(DisconnectCause cause, string message) => (Cause, Message) = (cause, message);

        /// <summary>What ended it.</summary>
        public DisconnectCause Cause { get; }

        /// <summary>The same, for a person.</summary>
        public string Message { get; }

        /// <summary>The server's reason, if it gave one.</summary>
        public CloseReason Reason { get; private set; }

        /// <summary>The application's code for a rejection or a kick.</summary>
        public uint Code { get; private set; }

        /// <summary>The server's own words, which may be empty.</summary>
        public string Explanation { get; private set; } = "";

        /// <summary>How long to wait before the next link, or null if the client has stopped.</summary>
        public TimeSpan? RetryDelay { get; internal set; }

        internal bool IsLoss =>
            Cause is DisconnectCause.ConnectFailed or DisconnectCause.Lost or DisconnectCause.Silent;

        internal bool IsFromServer => Cause is DisconnectCause.Closed or DisconnectCause.VersionMismatch;

        internal bool InvitesReconnect => IsLoss || Reason is CloseReason.HandshakeTimeout or CloseReason.Stalled
            or CloseReason.Full or CloseReason.Shutdown or CloseReason.Overflow;

        /// <inheritdoc/>
        public override string ToString() => Message;

        internal static Disconnect ReadClose(ref Reader reader)
        {
            var reason = (CloseReason)reader.Var32();
            (uint code, string explanation) = (reader.Var32(), reader.String());
            (DisconnectCause cause, string message) = reason == CloseReason.Version
                ? (DisconnectCause.VersionMismatch, $"The server does not speak protocol version {Protocol.Version}")
                : (DisconnectCause.Closed, $"The server closed the link ({reason})");
            message += (code == 0 ? "" : $", code {code}") + (explanation == "" ? "." : $": {explanation}");
            return new Disconnect(cause, message) { Reason = reason, Code = code, Explanation = explanation };
        }
    }
}
