// The blocks that share a row. All run the same code, in passes that end with one result.
//
// They take a pass's parts by ticket, and so wait only for blocks that are running. One that starts
// late finds no parts left, and reads the results.
#pragma once
#include "block/striped.cuh"
#include "engines/top_k/gpu/block.cuh"

namespace warpline {

// A selection takes a pass for each digit of an entry, and one more. The ticket that is drawn ahead
// is for another.
constexpr int kMostPasses = 33;

// It is all zeros between launches.
struct TeamState {
  struct Pass {
    u32 tickets, arrivals, has_result;
    u64 result[8];
  } passes[kMostPasses];
  u32 listed, departures;
  Tally tally;
};
static_assert(sizeof(TeamState) <= config::kStateBytes, "`Block::state_bytes` must bound this");

// A team of one, which keeps everything in shared memory.
struct Alone {
  DEVICE u32 parts() const { return 1; }
  DEVICE bool is_leader() const { return true; }

  template <class From>
  DEVICE const From& part_of(const From& source, u32) const {
    return source;
  }

  template <class Work, class Conclude>
  DEVICE auto pass(Work work, Conclude conclude) {
    work(0);
    sync_block();
    return conclude();
  }

  template <class T>
  DEVICE void hand_in(const T&) {}
  template <class T>
  DEVICE void take_out(T&) {}
};

class Team {
 public:
  DEVICE Team(const config::Teams& teams, u64 number)
      : state_(*reinterpret_cast<TeamState*>(teams.states + number * config::kStateBytes)),
        list_(reinterpret_cast<Entry*>(teams.lists) + number * kCapacity),
        parts_(teams.parts),
        ticket_(draw(state_.passes[0])) {}

  DEVICE u32 parts() const { return parts_; }
  DEVICE bool is_leader() const { return block_index() % parts_ == 0; }

  DEVICE Source<Keys> part_of(Source<Keys> source, u32 part) const {
    const Span all = source.span;
    const u64 each = u64(all.in_chunks_of(kUnitItems).length() / parts_ + 1) * kUnitItems;
    const auto start = [&](u32 part) {
      return Index(
          least<u64>(greatest<u64>((all.begin & -kUnitItems) + part * each, all.begin), all.end));
    };
    source.span = {start(part), start(part + 1)};
    return source;
  }

  // Some block does the `work` of each part, and the last to finish goes on to `conclude`.
  template <class Work, class Conclude>
  DEVICE auto pass(Work work, Conclude conclude) {
    TeamState::Pass& pass = state_.passes[passes_++];
    decltype(conclude()) result;
    static_assert(sizeof result <= sizeof pass.result);
    u32 part = by_one_thread([&] { return ticket_; });
    ticket_ = draw(state_.passes[passes_]);
    for (; part < parts_; part = by_one_thread([&] { return draw(pass); })) {
      work(part);
      if (!is_last(pass.arrivals)) continue;
      result = conclude();
      sync_block();
      if (thread_index() == 0) {
        copy_bytes(pass.result, &result, sizeof result);
        fence_for_device();
        store_relaxed(&pass.has_result, 1u);
      }
      return result;
    }
    if (thread_index() == 0) {
      while (!load_relaxed(&pass.has_result)) continue;
      fence_for_device();
    }
    sync_block();
    copy_bytes(&result, pass.result, sizeof result);
    return result;
  }

  // A part's `work` hands in what it has found, and `conclude` takes out that of all parts.
  DEVICE void hand_in(const Tally& tally) {
    sync_block();
    state_.tally.add(tally);
  }

  DEVICE void take_out(Tally& tally) {
    constexpr int kWords = sizeof(Tally) / 8, kOwn = (kWords + kThreads - 1) / kThreads;
    u64 *const from = reinterpret_cast<u64*>(&state_.tally), words[kOwn];
    for_striped<kThreads, kOwn>(kWords, [&](int k, int at) { words[k] = from[at]; });
    for_striped<kThreads, kOwn>(kWords, [&](int k, int at) {
      reinterpret_cast<u64*>(&tally)[at] = words[k], from[at] = 0;
    });
    sync_block();
  }

  DEVICE void hand_in(List list) {
    const u32 first = by_one_thread([&] { return atomic_fetch_add(&state_.listed, list.count); });
    for_each_in_block(list.count, [&](u32 at) {
      if (first + at < kCapacity) list_[first + at] = list.entries[at];
    });
  }

  DEVICE void take_out(List& list) {
    list.count = least<u32>(state_.listed, kCapacity);
    for_each_in_block(list.count, [&](u32 at) { list.entries[at] = list_[at]; });
    sync_block();
    if (thread_index() == 0) state_.listed = 0;
  }

  DEVICE void leave() {
    if (!is_last(state_.departures)) return;
    if (thread_index() == 0) state_.departures = 0;
    for_each_in_block(passes_ + 1, [&](u32 at) { state_.passes[at] = {}; });
  }

 private:
  static DEVICE u32 draw(TeamState::Pass& pass) {
    return thread_index() == 0 ? atomic_fetch_add(&pass.tickets, 1u) : 0;
  }

  // The last to arrive sees all that the others wrote before they did.
  DEVICE bool is_last(u32& arrivals) const {
    return by_one_thread([&] {
      fence_for_device();
      const u32 earlier = atomic_fetch_add(&arrivals, 1u);
      fence_for_device();
      return earlier == parts_ - 1;
    });
  }

  TeamState& state_;
  Entry* list_;
  u32 parts_, passes_ = 0;
  // The first for the next pass, drawn ahead so that nobody waits for it.
  u32 ticket_;
};

// Calls `work(team, row, sums)` for each row, with the team's room for sums.
template <bool kIsShared, class Work>
DEVICE void for_each_row(const Rows& rows, const config::Teams& teams, Work work) {
  const u64 number = kIsShared ? block_index() / teams.parts : block_index();
  u64* const sums = teams.sums + number * teams.sums_each;
  if constexpr (kIsShared) {
    if (number >= rows.size()) return;
    Team team(teams, number);
    work(team, number, sums);
    team.leave();
  } else {
    Alone alone;
    for (u64 row = number; row < rows.size(); row += block_count()) work(alone, row, sums);
  }
}

}  // namespace warpline
