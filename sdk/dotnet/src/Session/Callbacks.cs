using System;
using System.Runtime.ExceptionServices;

namespace Kenning.Client
{
    /// <summary>
    /// Runs the application's handlers, and holds an exception back until the client's state is whole again.
    /// </summary>
    internal sealed class Callbacks
    {
        private ExceptionDispatchInfo? thrown;
        private int depth;

        public bool IsRunning => depth > 0;

        public void Raise(Action? handler)
        {
            if (handler != null) Raise(static action => action(), handler);
        }

        public void Raise<T>(Action<T>? handler, T argument)
        {
            depth++;
            try
            {
                handler?.Invoke(argument);
            }
            catch (Exception exception)
            {
                thrown ??= ExceptionDispatchInfo.Capture(exception);
            }
            finally
            {
                depth--;
            }
        }

        public void Rethrow()
        {
            if (IsRunning || thrown == null) return;
            ExceptionDispatchInfo first = thrown;
            thrown = null;
            first.Throw();
        }
    }
}
