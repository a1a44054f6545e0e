<?xml version="1.0" encoding="UTF-8"?>
<registry>
  <comment>A small registry for the tests: just enough to list devices, and one of each odd form.</comment>
  <types>
    <type category="include" name="Gadget"/>
    <type category="define">typedef <type>cl_bitfield</type> <name>cl_device_type</name>;</type>
    <type category="define">typedef <type>uint64_t</type> <name>cl_bitfield</name> __attribute__((aligned(8)));</type>
    <type category="define">typedef <type>int32_t</type> <name>cl_int</name>;</type>
    <type category="define">typedef <type>uint32_t</type> <name>cl_uint</name>;</type>
    <type category="define">typedef <type>float</type> <name>cl_float</name>;</type>
    <type category="define">typedef struct _cl_platform_id* <name>cl_platform_id</name>;</type>
    <type category="define">typedef struct _cl_device_id* <name>cl_device_id</name>;</type>
    <type category="define">typedef struct _cl_event* <name>cl_event</name>;</type>
    <type category="define">typedef struct _cl_widget* <name>cl_widget</name>;</type>
    <type category="struct" name="cl_label">
      <member><type>char</type> <name>text</name>[<enum>CL_LABEL_SIZE</enum>]</member>
      <!-- A comment between members -->
      <member>union { cl_widget first; cl_widget second; }</member>
    </type>
    <type category="define">#define <name>CL_TWICE</name>(lambda) \
        ((lambda) &lt;&lt; 1)</type>
    <!-- more types -->
  </types>
  <enums name="ErrorCodes.0">
    <enum name="CL_SUCCESS" value="0"/>
    <enum name="CL_INVALID_VALUE" value="-30"/>
    <enum name="CL_INVALID_EVENT_WAIT_LIST" value="-57"/>
    <enum name="CL_INVALID_OPERATION" value="-59"/>
    <enum name="CL_PLATFORM_NOT_FOUND_KHR" value="-1001"/>
    <enum name="CL_INVALID_WIDGET" value="-7000"/>
  </enums>
  <enums name="Others ">
    <enum name="CL_LABEL_SIZE" value="CL_TOP_BIT >> 60"/>
    <enum name="CL_TOP_BIT" bitpos="63"/>
    <enum name="CL_DEVICE_TYPE_ALL" value="0xFFFFFFFF"/>
    <enum name="CL_PLATFORM_VERSION" value="0x0901"/>
    <enum name="CL_PLATFORM_NAME" value="0x0902"/>
    <enum name="CL_PLATFORM_EXTENSIONS" value="0x0904"/>
    <enum name="CL_DEVICE_NAME" value="0x102B"/>
    <enum name="CL_DEVICE_EXTENSIONS" value="0x1030"/>
    <enum name="CL_DEVICE_PLATFORM" value="0x1031"/>
    <!-- more enums -->
  </enums>
  <commands>
    <command>
      <proto>cl_int <name>clGetPlatformIDs</name></proto>
      <param>cl_uint num_entries</param>
      <param>cl_platform_id* platforms</param>
      <param>cl_uint* num_platforms</param>
    </command>
    <command>
      <proto>cl_int <name>clGetPlatformInfo</name></proto>
      <param>cl_platform_id platform</param>
      <param>cl_uint param_name</param>
      <param>size_t param_value_size</param>
      <param>void* param_value</param>
      <param>size_t* param_value_size_ret</param>
    </command>
    <command>
      <proto>cl_int <name>clGetDeviceIDs</name></proto>
      <param>cl_platform_id platform</param>
      <param>cl_device_type device_type</param>
      <param>cl_uint num_entries</param>
      <param>cl_device_id* devices</param>
      <param>cl_uint* num_devices</param>
    </command>
    <command>
      <proto>cl_int <name>clGetDeviceInfo</name></proto>
      <param>cl_device_id device</param>
      <param>cl_uint param_name</param>
      <param>size_t param_value_size</param>
      <param>void* param_value</param>
      <param>size_t* param_value_size_ret</param>
    </command>
    <!-- more commands -->
  </commands>
  <feature name="CL_VERSION_1_0" number="1.0">
    <require>
      <command name="clGetPlatformIDs"/>
      <command name="clGetPlatformInfo"/>
      <command name="clGetDeviceIDs"/>
      <command name="clGetDeviceInfo"/>
    </require>
  </feature>
  <extensions>
    <extension name="cl_test_widgets" revision="1.0.0">
      <require><command name="clNew"/></require>
    </extension>
  </extensions>
</registry>
