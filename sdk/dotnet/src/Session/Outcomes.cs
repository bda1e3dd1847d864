namespace Kenning.Client
{
    /// <summary>Where a client is in its life.</summary>
    public enum ClientState
    {
        /// <summary>There is no link, and one is wanted.</summary>
        Offline,
        /// <summary>A link has begun, and the server has not yet admitted it.</summary>
        Greeting,
        /// <summary>A session is open on a link.</summary>
        Online,
        /// <summary>The client was closed, or met something that reconnecting would not cure. This is final.</summary>
        Stopped,
    }

    /// <summary>Why the server closed a link. A newer server may send other values.</summary>
    public enum CloseReason : uint
    {
        /// <summary>The server did not close it.</summary>
        None,
        /// <summary>It speaks another version of the protocol.</summary>
        VersionMismatch,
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
        ShuttingDown,
        /// <summary>There was more reliable data than the session's limit. The client reconnects.</summary>
        Overflow,
        /// <summary>The session was resumed on another link.</summary>
        Replaced,
    }

    /// <summary>What ended a link.</summary>
    public enum DisconnectCause
    {
        /// <summary>It could not be opened, broke, or was silent for 10 s.</summary>
        LinkLost,
        /// <summary>The server closed it: see <see cref="Disconnect.Reason"/>.</summary>
        ClosedByServer,
        /// <summary>The application on this side closed it.</summary>
        ClosedByClient,
        /// <summary>The two ends speak different versions of the protocol.</summary>
        VersionMismatch,
        /// <summary>The catalog is not the expected one, or needs a newer SDK.</summary>
        SchemaMismatch,
        /// <summary>The server broke the protocol, or one of the limits in <see cref="ClientOptions"/>.</summary>
        Malformed,
    }

    /// <summary>The end of a link.</summary>
    public sealed class Disconnect
    {
        internal Disconnect(DisconnectCause cause, string message, CloseReason reason = CloseReason.None, uint code = 0) =>
            (Cause, Message, Reason, ApplicationCode) = (cause, message, reason, code);

        /// <summary>What ended it.</summary>
        public DisconnectCause Cause { get; }

        /// <summary>The same, for a person.</summary>
        public string Message { get; }

        /// <summary>The server's reason, if it gave one.</summary>
        public CloseReason Reason { get; }

        /// <summary>The application's code for a rejection or a kick.</summary>
        public uint ApplicationCode { get; }

        /// <summary>Whether a new link is worth trying. Otherwise the client has stopped.</summary>
        public bool ShouldReconnect => Cause == DisconnectCause.LinkLost
            || Reason is CloseReason.HandshakeTimeout or CloseReason.Stalled or CloseReason.Full or CloseReason.ShuttingDown or CloseReason.Overflow;

        /// <inheritdoc/>
        public override string ToString() => Message;

        internal static Disconnect ReadClose(ref Reader reader)
        {
            (var reason, uint code, string explanation) = ((CloseReason)reader.Var32(), reader.Var32(), reader.String());
            string detail = (code == 0 ? "" : $", code {code}") + (explanation == "" ? "" : $": {explanation}");
            return reason == CloseReason.VersionMismatch
                ? new Disconnect(DisconnectCause.VersionMismatch, $"The server does not speak protocol version {Protocol.Version}{detail}", reason, code)
                : new Disconnect(DisconnectCause.ClosedByServer, $"The server closed the link ({reason}){detail}", reason, code);
        }
    }

    /// <summary>Why the server turned a command, a request or a footprint away. 100 and above are the application's.</summary>
    public enum RefusalReason : uint
    {
        /// <summary>It did not.</summary>
        None,
        /// <summary>It came too fast.</summary>
        Rate,
        /// <summary>The session's role may not send it.</summary>
        Role,
        /// <summary>The session has switched realm since it was written.</summary>
        RealmChanged,
        /// <summary>The set takes no requests, the key is 0, or the profile has no ClientRegion.</summary>
        Invalid,
        /// <summary>Too many are waiting for the application.</summary>
        Busy,
        /// <summary>The footprint has too few or too many vertices, or no area or volume.</summary>
        Degenerate,
    }

    /// <summary>The server's answer to a subscription request. 100 and above are the application's.</summary>
    public enum AnswerCode : uint
    {
        /// <summary>It was not refused.</summary>
        None,
        /// <summary>The application did not allow it.</summary>
        Denied,
        /// <summary>The set is not in the session's profile.</summary>
        NotInProfile,
        /// <summary>The session holds as many groups as it may.</summary>
        OverGroupLimit,
        /// <summary>The client unsubscribed before the group was complete.</summary>
        Unsubscribed,
    }

    /// <summary>How a command ended.</summary>
    public enum CommandOutcome
    {
        /// <summary>The application has had it.</summary>
        Applied,
        /// <summary>The server turned it away: see <see cref="CommandResult.Reason"/>.</summary>
        Refused,
        /// <summary>The session ended first. The application may or may not have had it.</summary>
        Dropped,
    }

    /// <summary>A settled command.</summary>
    public readonly struct CommandResult
    {
        internal CommandResult(long sequence, CommandOutcome outcome, RefusalReason reason) => (Sequence, Outcome, Reason) = (sequence, outcome, reason);

        /// <summary>The number that it was given when it was sent.</summary>
        public long Sequence { get; }

        /// <summary>How it ended.</summary>
        public CommandOutcome Outcome { get; }

        /// <summary>Why it was refused, if it was.</summary>
        public RefusalReason Reason { get; }
    }

    /// <summary>How a subscription request ended.</summary>
    public enum RequestOutcome
    {
        /// <summary>It took effect. For a subscription, the group is complete.</summary>
        Applied,
        /// <summary>It was answered with a code: see <see cref="RequestResult.Code"/>.</summary>
        Refused,
        /// <summary>It was turned away unanswered: see <see cref="RequestResult.Reason"/>.</summary>
        Rejected,
        /// <summary>The session ended first, or there was none. The next session does not inherit it.</summary>
        Dropped,
    }

    /// <summary>A settled subscription request.</summary>
    public readonly struct RequestResult
    {
        internal RequestResult(RequestOutcome outcome, uint code = 0)
        {
            Outcome = outcome;
            Code = outcome == RequestOutcome.Refused ? (AnswerCode)code : AnswerCode.None;
            Reason = outcome == RequestOutcome.Rejected ? (RefusalReason)code : RefusalReason.None;
        }

        /// <summary>How it ended.</summary>
        public RequestOutcome Outcome { get; }

        /// <summary>The answer, if it was refused.</summary>
        public AnswerCode Code { get; }

        /// <summary>The reason, if it was rejected.</summary>
        public RefusalReason Reason { get; }
    }
}
