// Imports all of WASI preview 1, as wasi-libc declares it, and tries to reach the machine.
#include <wasi/api.h>

#include "tollgate.h"

void *volatile all[] = {
  __wasi_args_get, __wasi_args_sizes_get, __wasi_clock_res_get, __wasi_clock_time_get, __wasi_environ_get,
  __wasi_environ_sizes_get, __wasi_fd_advise, __wasi_fd_allocate, __wasi_fd_close, __wasi_fd_datasync,
  __wasi_fd_fdstat_get, __wasi_fd_fdstat_set_flags, __wasi_fd_fdstat_set_rights, __wasi_fd_filestat_get,
  __wasi_fd_filestat_set_size, __wasi_fd_filestat_set_times, __wasi_fd_pread, __wasi_fd_prestat_dir_name,
  __wasi_fd_prestat_get, __wasi_fd_pwrite, __wasi_fd_read, __wasi_fd_readdir, __wasi_fd_renumber, __wasi_fd_seek,
  __wasi_fd_sync, __wasi_fd_tell, __wasi_fd_write, __wasi_path_create_directory, __wasi_path_filestat_get,
  __wasi_path_filestat_set_times, __wasi_path_link, __wasi_path_open, __wasi_path_readlink,
  __wasi_path_remove_directory, __wasi_path_rename, __wasi_path_symlink, __wasi_path_unlink_file, __wasi_poll_oneoff,
  __wasi_proc_exit, __wasi_random_get, __wasi_sched_yield, __wasi_sock_accept, __wasi_sock_recv, __wasi_sock_send,
  __wasi_sock_shutdown,
};

static void say(__wasi_fd_t fd, tg_text text) {
  __wasi_size_t written;
  if (__wasi_fd_write(fd, &(__wasi_ciovec_t){(const uint8_t *)text.data, text.len}, 1, &written) || written != text.len) __builtin_trap();
}

TG_DECIDE {
  if (tg_kind_of(TG_INPUT, TG("/arguments/exit"))) say(2, TG("fatal: ")), say(2, TG("no way\n")), __wasi_proc_exit(0);

  __wasi_size_t count = 1, size = 1, got = 1, events = 0;
  __wasi_timestamp_t before = 1, after = 2;
  __wasi_fd_t file;
  __wasi_prestat_t folder;
  __wasi_event_t event;
  __wasi_subscription_t hour = {.userdata = 7, .u.u.clock.timeout = 3600000000000};
  uint8_t byte;
  int64_t random = 0;
  bool sealed = all[0] && !__wasi_clock_time_get(__WASI_CLOCKID_REALTIME, 0, &before) &&
                !__wasi_poll_oneoff(&hour, &event, 1, &events) && events == 1 && event.userdata == 7 &&
                !__wasi_clock_time_get(__WASI_CLOCKID_REALTIME, 0, &after) && before == after &&
                !__wasi_environ_sizes_get(&count, &size) && count == 0 && size == 0 &&
                !__wasi_fd_read(0, &(__wasi_iovec_t){&byte, 1}, 1, &got) && got == 0 &&
                __wasi_fd_prestat_get(3, &folder) == __WASI_ERRNO_BADF &&
                __wasi_path_open(3, 0, "file", 0, 0, 0, 0, &file) == __WASI_ERRNO_BADF &&
                !__wasi_random_get((uint8_t *)&random, sizeof random);
  say(1, TG("hello"));
  tg_put_int(TG_OUTPUT, TG("/risk"), random);
  return sealed ? TG_ALLOW : TG_DENY;
}
