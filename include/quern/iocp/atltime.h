/* The everyday part of ATL's CTime. */
#ifndef QUERN_IOCP_ATLTIME_H
#define QUERN_IOCP_ATLTIME_H

#include "atlstr.h"

#ifdef __cplusplus
namespace ATL {

class CTime {
  public:
    CTime(time_t since_1970 = 0) : seconds(since_1970) {
    }
    static CTime GetCurrentTime() {
        return time(nullptr);
    }
    time_t GetTime() const {
        return seconds;
    }
    int GetYear() const {
        return local().tm_year + 1900;
    }
    int GetMonth() const {
        return local().tm_mon + 1;
    }
    int GetDay() const {
        return local().tm_mday;
    }
    int GetDayOfWeek() const {
        return local().tm_wday + 1;
    }
    int GetHour() const {
        return local().tm_hour;
    }
    int GetMinute() const {
        return local().tm_min;
    }
    int GetSecond() const {
        return local().tm_sec;
    }
    CString Format(const CStringA &format) const {
        char text[128];
        struct tm parts = local();
        return strftime(text, sizeof text, format, &parts) != 0 ? text : "";
    }

  private:
    struct tm local() const {
        struct tm parts = {};
        localtime_r(&seconds, &parts);
        return parts;
    }

    time_t seconds;
};

} // namespace ATL
#endif

#endif
