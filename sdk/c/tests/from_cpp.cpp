// The header is C++ too, and its functions link.

#include <kenning.h>

#include <memory>

int main() {
    std::unique_ptr<KenningClient, decltype(&kenning_free)> client(kenning_new(), kenning_free);
    KenningState state{};
    state.size = sizeof state;
    bool works = kenning_start(client.get(), nullptr) == KENNING_OK &&
                 kenning_link_opened(client.get()) == KENNING_OK && kenning_state(client.get(), &state) == KENNING_OK &&
                 state.link == KENNING_LINK_GREETING;
    return works ? 0 : 1;
}
