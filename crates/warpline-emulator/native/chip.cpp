// A hostile chip. Every GPU thread is a fiber that runs until it has to wait for something.
//
// The scheduler always runs the ready warp of the highest priority, so that some warps and blocks
// race as far ahead as their synchronisation lets them while others stall. Now and then it draws
// new priorities. Bulk copies mostly land only when nothing else can run. All follows from the
// seed.
#include "chip.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "driver.h"
#include "fiber.h"

namespace {

using Word = unsigned long long;

// Not a multiple of the page size, so that the tops of the stacks fall in different cache sets.
constexpr size_t kStackBytes = (128 << 10) + 320;

struct Warp;
struct Block;

// Threads meet by counting; the last to arrive starts the next phase.
struct Barrier {
  unsigned arrived = 0;
  Word phase = 0;
};

struct AsyncCopy {
  void* to;
  const void* from;
  unsigned group;
};

struct Thread {
  Fiber fiber;
  Position position;
  Warp* warp;
  Block* block;
  bool done = false;
  // It waits for as long as this word keeps this value.
  const Word* watched = nullptr;
  Word unchanged;
  // Loading one address again and again with no store in between is a spin.
  unsigned loads = 0;
  const void* polled = nullptr;
  Word stores_at_poll;
  int polls;
  std::vector<AsyncCopy> copies;
  unsigned committed_groups = 0;

  bool ready() const { return !done && !(watched && *watched == unchanged); }
};

struct Warp {
  Thread* lanes;
  unsigned size;
  uint64_t priority;
  Barrier barrier;
  // By phase, since fast lanes arrive at the next meeting while slow ones still read this one.
  unsigned words[2][64];
};

struct Block {
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  std::unique_ptr<void, decltype(&free)> shared{nullptr, free};
  std::map<const void*, std::vector<char>> variables;
  Barrier barrier;
  unsigned votes[2];  // by phase, as a warp's words are
  unsigned running = 0;
};

struct Copy {
  void* to;
  const void* from;
  int bytes;
  Word* landed;
  const Block* block;
};

// A host thread keeps them between launches, since faulting their pages in takes longer than most.
class Stacks {
 public:
  ~Stacks() { munmap(start_, bytes_); }

  char* reserve(size_t bytes) {
    if (bytes > bytes_) {
      munmap(start_, bytes_);
      start_ = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      bytes_ = start_ == MAP_FAILED ? 0 : bytes;
    }
    return static_cast<char*>(start_);
  }

 private:
  void* start_ = nullptr;
  size_t bytes_ = 0;
};
thread_local Stacks stacks;

class Chip;
thread_local Chip* chip;

class Chip {
 public:
  Chip(const Launch& launch, Report& report)
      : launch_(launch),
        report_(report),
        random_(launch.seed),
        blocks_(std::min(launch.blocks, launch.resident_blocks)),
        queue_(launch.blocks),
        stacks_(stacks.reserve(blocks_.size() * launch.threads * kStackBytes)) {
    std::iota(queue_.begin(), queue_.end(), 0);
    std::shuffle(queue_.begin(), queue_.end(), random_);
    report_ = {launch.blocks, ~0u, 0, 0, ~0u, 0};
  }

  const char* run() {
    if (stacks_ == MAP_FAILED) return "the host has no room for the threads' stacks";
    for (Block& block : blocks_) start(block);
    draw_priorities();
    while (!fault_ && retired_ < launch_.blocks) {
      bool ran = false;
      for (Warp* warp : order_) {
        ran = run_warp(*warp);
        if (ran) break;
      }
      if (!copies_.empty() && (!ran || one_in(64))) {
        land(random_() % copies_.size());
      } else if (!ran) {
        return "deadlock: every thread waits for another";
      }
      if (retire_blocks() || one_in(order_.size())) draw_priorities();
    }
    return fault_;
  }

  // The rest is called on the fibers.

  Thread& self() { return *current_; }

  void meet(Barrier& barrier, unsigned count) {
    if (++barrier.arrived < count) return await_change(barrier.phase);
    barrier.arrived = 0;
    barrier.phase++;
    pause();  // Or the last to arrive would always be the first to leave.
  }

  // A thread that keeps coming back to one address, with nothing stored meanwhile, is waiting. The
  // address to look out for is taken ever more seldom, so a loop of any length is found.
  void poll(const void* from) {
    Thread& thread = self();
    if (!thread.polled || thread.stores_at_poll != stores_) thread.loads = 0;
    if (thread.loads == 0 || (thread.loads >= 16 && (thread.loads & (thread.loads - 1)) == 0)) {
      thread.polled = from, thread.stores_at_poll = stores_, thread.polls = 0;
    } else if (thread.polled == from && ++thread.polls == 2) {
      await_change(stores_);
    }
    thread.loads++;
  }

  void give_way() {
    if (one_in(4)) preempted_ = true, pause();
  }

  void post() {
    give_way();  // Lets others see some words of a value before the rest.
    stores_++;
  }

  void bulk_load(void* to, const void* from, int bytes, Word* landed) {
    if (bytes <= 0 || (uintptr_t(to) | uintptr_t(from) | bytes) % 16) {
      return fail("a bulk copy is empty or misaligned");
    }
    memset(to, kPoison, bytes);
    copies_.push_back({to, from, bytes, landed, self().block});
    report_.bulk_copies++;
    report_.smallest_bulk_bytes = std::min<uint32_t>(report_.smallest_bulk_bytes, bytes);
    report_.largest_bulk_bytes = std::max<uint32_t>(report_.largest_bulk_bytes, bytes);
  }

  void await_change(const Word& word) {
    self().watched = &word, self().unchanged = word;
    pause();
    self().watched = nullptr;
  }

  void fail(const char* why) { fault_ = why, self().done = true, pause(); }

 private:
  static void body() {
    chip->launch_.entry(chip->launch_.arguments);
    if (!chip->self().copies.empty()) chip->fail("a thread ended with a copy in flight");
    chip->self().done = true;
    chip->self().block->running--;
    chip->pause();
  }

  void pause() { self().fiber.switch_to(scheduler_); }
  bool one_in(size_t n) { return random_() % n == 0; }

  void start(Block& block) {
    const unsigned threads = launch_.threads, width = launch_.warp_size;
    void* shared = nullptr;
    if (posix_memalign(&shared, 128, launch_.shared_bytes)) abort();
    block.shared.reset(memset(shared, kPoison, launch_.shared_bytes));
    block.threads.assign(threads, {});
    block.warps.assign((threads + width - 1) / width, {});
    block.barrier = {};
    block.running = threads;
    char* const first = stacks_ + (&block - blocks_.data()) * threads * kStackBytes;
    for (unsigned index = 0; index < threads; index++) {
      Thread& thread = block.threads[index];
      thread.fiber.prepare(body, first + index * kStackBytes, kStackBytes);
      thread.position = {launch_.block.position_of(index), launch_.grid.position_of(queue_.back()),
                         launch_.block, launch_.grid};
      thread.block = &block;
      thread.warp = &block.warps[index / width];
      if (thread.warp->size++ == 0) thread.warp->lanes = &thread;
    }
    queue_.pop_back();
  }

  bool retire_blocks() {
    const unsigned before = retired_;
    for (Block& block : blocks_) {
      if (block.threads.empty() || block.running > 0) continue;
      for (const Copy& copy : copies_) {
        if (copy.block == &block) fault_ = "a block ended with a bulk copy in flight";
      }
      report_.fewest_barriers = std::min<uint32_t>(report_.fewest_barriers, block.barrier.phase);
      report_.most_barriers = std::max<uint32_t>(report_.most_barriers, block.barrier.phase);
      retired_++;
      block = {};
      if (!queue_.empty()) start(block);
    }
    return retired_ > before;
  }

  // Half of the time whole blocks are ranked, and otherwise the warps of all blocks are mixed.
  void draw_priorities() {
    const bool by_block = one_in(2);
    order_.clear();
    for (Block& block : blocks_) {
      const uint64_t rank = by_block ? random_() << 32 : 0;
      for (Warp& warp : block.warps)
        warp.priority = rank | random_() >> 32, order_.push_back(&warp);
    }
    std::sort(order_.begin(), order_.end(),
              [](Warp* a, Warp* b) { return a->priority > b->priority; });
  }

  // Runs a warp's lanes, in a new order on each pass, until none is ready. Returns whether any was.
  bool run_warp(Warp& warp) {
    bool ran = false;
    preempted_ = false;
    while (!fault_ && !preempted_ &&
           std::any_of(warp.lanes, warp.lanes + warp.size, [](Thread& t) { return t.ready(); })) {
      const unsigned scramble = random_() % launch_.warp_size;
      for (unsigned k = 0; k < launch_.warp_size; k++) {
        if ((k ^ scramble) >= warp.size || !warp.lanes[k ^ scramble].ready()) continue;
        current_ = &warp.lanes[k ^ scramble];
        scheduler_.switch_to(current_->fiber);
      }
      ran = true;
    }
    return ran;
  }

  void land(size_t index) {
    const Copy copy = copies_[index];
    copies_.erase(copies_.begin() + index);
    memcpy(copy.to, copy.from, copy.bytes);
    ++*copy.landed;
  }

  const Launch& launch_;
  Report& report_;
  std::mt19937_64 random_;
  std::vector<Block> blocks_;
  std::vector<unsigned> queue_;  // the blocks that have not started
  char* stacks_;
  std::vector<Warp*> order_;
  std::vector<Copy> copies_;
  Fiber scheduler_;
  Thread* current_ = nullptr;
  Word stores_ = 0;
  unsigned retired_ = 0;
  bool preempted_ = false;
  const char* fault_ = nullptr;
};

}  // namespace

const Services kServices = {
    .position = []() -> const Position* { return &chip->self().position; },
    .shared_memory = [] { return chip->self().block->shared.get(); },
    .static_shared = [](const void* identity, unsigned bytes) -> void* {
      return chip->self()
          .block->variables.try_emplace(identity, bytes, kPoison)
          .first->second.data();
    },
    .nanoseconds = []() -> long long { return now += 100; },
    .cycles = []() -> long long {
      static const char* const percent = getenv("WARPLINE_EMULATOR_CLOCK");
      return (now += 1) * (percent ? atoi(percent) : 100) / 100;
    },
    .trap = [] { chip->fail("a kernel trapped"); },
    .give_way = [] { chip->give_way(); },
    .sync_block =
        [](bool vote) {
          Thread& thread = chip->self();
          Barrier& barrier = thread.block->barrier;
          unsigned& votes = thread.block->votes[barrier.phase % 2];
          thread.polled = nullptr;
          votes = vote + (barrier.arrived > 0 ? votes : 0);
          chip->meet(barrier, thread.position.threads.count());
          return votes;
        },
    .meet_warp = [](unsigned word) -> const unsigned* {
      Warp& warp = *chip->self().warp;
      unsigned* const words = warp.words[warp.barrier.phase % 2];
      words[&chip->self() - warp.lanes] = word;
      chip->meet(warp.barrier, warp.size);
      return words;
    },
    .poll = [](const void* from) { chip->poll(from); },
    .post = [] { chip->post(); },
    .bulk_load = [](void* to, const void* from, int bytes,
                    Word* landed) { chip->bulk_load(to, from, bytes, landed); },
    // As on the hardware, only the phase's parity is known.
    .bulk_wait =
        [](Word* landed, unsigned use) {
          while (*landed % 2 == use % 2) chip->await_change(*landed);
        },
    .copy_async =
        [](void* to, const void* from) {
          if ((uintptr_t(to) | uintptr_t(from)) % 16) return chip->fail("a copy is misaligned");
          Thread& thread = chip->self();
          thread.copies.push_back({memset(to, kPoison, 16), from, thread.committed_groups});
        },
    .commit_copies = [] { chip->self().committed_groups++; },
    .await_copies =
        [](unsigned pending_groups) {
          Thread& thread = chip->self();
          std::erase_if(thread.copies, [&](const AsyncCopy& copy) {
            return copy.group + pending_groups < thread.committed_groups &&
                   memcpy(copy.to, copy.from, 16);
          });
        },
};

const char* run(const Launch& launch, Report& report) {
  Chip running(launch, report);
  chip = &running;
  return running.run();
}
