namespace Kenning.Client
{
    /// <summary>
    /// Why the server turned a command, an input, a request or a footprint away. 100 and above are the application's.
    /// </summary>
    public enum Refusal : uint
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
    public enum Denial : uint
    {
        /// <summary>It was not refused.</summary>
        None,
        /// <summary>The application did not allow it.</summary>
        Denied,
        /// <summary>The set is not in the session's profile.</summary>
        NotInProfile,
        /// <summary>The session holds as many groups as it may.</summary>
        GroupLimit,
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
        /// <summary>
        /// The session ended first, and the application may or may not have had it. Or it moved to a server that could
        /// not take it.
        /// </summary>
        Dropped,
    }

    /// <summary>A settled command.</summary>
    public readonly struct CommandResult
    {
        internal CommandResult(long sequence, CommandOutcome outcome, Refusal reason) =>
            (Sequence, Outcome, Reason) = (sequence, outcome, reason);

        /// <summary>The number that it was given when it was sent.</summary>
        public long Sequence { get; }

        /// <summary>How it ended.</summary>
        public CommandOutcome Outcome { get; }

        /// <summary>Why it was refused, if it was.</summary>
        public Refusal Reason { get; }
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
        /// <summary>The session ended first. The next session does not inherit it.</summary>
        Dropped,
    }

    /// <summary>A settled subscription request.</summary>
    public readonly struct RequestResult
    {
        internal RequestResult(RequestOutcome outcome, uint code = 0)
        {
            Outcome = outcome;
            Code = outcome == RequestOutcome.Refused ? (Denial)code : Denial.None;
            Reason = outcome == RequestOutcome.Rejected ? (Refusal)code : Refusal.None;
        }

        /// <summary>How it ended.</summary>
        public RequestOutcome Outcome { get; }

        /// <summary>The answer, if it was refused.</summary>
        public Denial Code { get; }

        /// <summary>The reason, if it was rejected.</summary>
        public Refusal Reason { get; }
    }
}
